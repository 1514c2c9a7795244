package otelsarama

import (
	"context"
	"errors"
	"reflect"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/pipeline"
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
// If there are spans, the message's context has its span during the call. With
// [otelkafka.WithPipelineLatency] it has its first timestamp, and so have the contexts of the
// messages that the handler returns. A message that is not from Kafka passes unmeasured.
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
			if m.instruments.Wanted == consumer.NoHeaders {
				err = m.instruments.Process.Do(ctx, r, func(context.Context) error { output, err = handle(message); return err })
				return output, err
			}
			r.Headers = metadataOf(message)
			err = m.instruments.Process.Do(ctx, r, func(working context.Context) error {
				message.SetContext(working)
				defer func() {
					message.SetContext(ctx) // A retry is no child of the attempt before it.
					passOn(pipeline.HopOf(working), output)
				}()
				output, err = handle(message)
				return err
			})
			return output, err
		}
	}, nil
}

// passOn puts a hop's start into the contexts of a handler's output, which the router publishes after the call.
func passOn[M interface {
	Context() context.Context
	SetContext(ctx context.Context)
}](hop *pipeline.Hop, output []M) {
	if hop == nil {
		return
	}
	for _, message := range output {
		if !config.IsNil(message) && pipeline.HopOf(message.Context()) != hop {
			message.SetContext(pipeline.NewHop(message.Context(), hop.Start()))
		}
	}
}

// metadataOf returns a Watermill message's copy of its record's headers, or nil. That is a field, which no constraint can name.
func metadataOf[M any](message M) propagation.TextMapCarrier {
	fields := reflect.Indirect(reflect.ValueOf(message))
	if fields.Kind() != reflect.Struct {
		return nil
	}
	metadata, carrier := fields.FieldByName("Metadata"), reflect.TypeFor[propagation.MapCarrier]()
	if pointer := reflect.TypeFor[*propagation.MapCarrier](); metadata.CanAddr() && metadata.Addr().CanConvert(pointer) {
		metadata = metadata.Addr().Convert(pointer) // To convert the map itself would be an allocation.
		headers, _ := reflect.TypeAssert[*propagation.MapCarrier](metadata)
		return *headers
	}
	if !metadata.IsValid() || !metadata.CanConvert(carrier) {
		return nil
	}
	headers, _ := reflect.TypeAssert[propagation.MapCarrier](metadata.Convert(carrier))
	return headers
}
