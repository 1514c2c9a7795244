package otelsarama

import (
	"context"
	"errors"
	"reflect"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/kafkaotel/kafka-otel/process"
)

// WatermillContext is Watermill's functions that read a message's context, which this package cannot import.
type WatermillContext struct {
	Topic     func(ctx context.Context) string            // message.SubscribeTopicFromCtx
	Partition func(ctx context.Context) (int32, bool)     // kafka.MessagePartitionFromCtx
	Offset    func(ctx context.Context) (int64, bool)     // kafka.MessagePartitionOffsetFromCtx
	Timestamp func(ctx context.Context) (time.Time, bool) // kafka.MessageTimestampFromCtx
}

// WatermillMiddleware returns middleware that measures each call of a handler, as
// [Monitor.Process] does, for the subscriber that has t. H is message.HandlerFunc.
// If there are spans, the message's context has its span during the call. A message that
// is not from Kafka passes unmeasured.
func WatermillMiddleware[H ~func(M) ([]M, error), M interface {
	Context() context.Context
	SetContext(ctx context.Context)
}](t *WatermillTracer, from WatermillContext) (func(H) H, error) {
	if t == nil || from.Topic == nil || from.Partition == nil || from.Offset == nil || from.Timestamp == nil {
		return nil, errors.New("otelsarama: WatermillMiddleware needs a tracer, and all four functions of WatermillContext")
	}
	return func(handle H) H {
		return func(message M) (output []M, err error) {
			ctx, m := message.Context(), t.monitor.Load()
			partition, fromKafka := from.Partition(ctx)
			if !fromKafka || m == nil {
				return handle(message)
			}
			r := process.Record{Topic: from.Topic(ctx), Partition: partition}
			r.Offset, r.HasOffset = from.Offset(ctx)
			r.Timestamp, _ = from.Timestamp(ctx) // It is the zero time if there is none.
			traced := m.instruments.Messaging.Traces()
			if traced {
				r.Headers = metadataOf(message)
			}
			err = m.instruments.Process.Do(ctx, r, func(withSpan context.Context) error {
				if traced {
					message.SetContext(withSpan)
					defer message.SetContext(ctx) // A retry is no child of the attempt before it.
				}
				output, err = handle(message)
				return err
			})
			return output, err
		}
	}, nil
}

// metadataOf returns a Watermill message's copy of its record's headers, or nil. That is a field, which no constraint can name.
func metadataOf[M any](message M) propagation.TextMapCarrier {
	fields := reflect.Indirect(reflect.ValueOf(message))
	if fields.Kind() != reflect.Struct {
		return nil
	}
	metadata, carrier := fields.FieldByName("Metadata"), reflect.TypeFor[propagation.MapCarrier]()
	if !metadata.IsValid() || !metadata.CanConvert(carrier) {
		return nil
	}
	headers, _ := reflect.TypeAssert[propagation.MapCarrier](metadata.Convert(carrier))
	return headers
}
