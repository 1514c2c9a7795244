package messaging

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/internal/conventions"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// Operation is a send, a commit, a handler's call or a callback in progress. End it
// once. The zero value has nothing left to do, which is so for a span that was dropped.
type Operation struct {
	client  *Client
	span    trace.Span      // nil unless it is recorded
	subject *subject        // nil unless the operation is timed
	ctx     context.Context // for exemplars
	began   time.Time
}

// begin starts the span of s if there are spans, and its time if there are metrics. parent is the span in ctx.
func (c *Client) begin(ctx context.Context, s *subject, parent *trace.SpanContext, more ...trace.SpanStartOption) (_ context.Context, o Operation) {
	if c.metrics != nil {
		o = Operation{client: c, subject: s, ctx: ctx, began: time.Now()}
	}
	if c.tracer == nil {
		return ctx, o
	}
	if c.metrics != nil { // The conventions want a sample to equal the length of its span.
		more = append(more, trace.WithTimestamp(o.began))
	}
	// Samplers all but always follow a parent that was dropped, and the copy of the attributes is the largest cost of a span.
	opts, late := s.start, []attribute.KeyValue(nil)
	if !parent.IsSampled() && parent.IsValid() {
		opts, late = opts[:1], s.forSampler
	}
	if len(more) > 0 {
		opts = slices.Concat(opts, more)
	}
	if ctx, o.span = c.start(ctx, s.spanName, opts); o.span != nil {
		o.client = c
		o.span.SetAttributes(late...)
	}
	o.ctx = ctx
	return ctx, o
}

// start returns no span if it is not recorded, so that no one has to keep it.
func (c *Client) start(ctx context.Context, name string, opts []trace.SpanStartOption) (context.Context, trace.Span) {
	ctx, span := c.tracer.Start(ctx, name, opts...)
	if !span.IsRecording() {
		span.End()
		return ctx, nil
	}
	span.SetAttributes(c.cfg.Attributes...)
	span.SetAttributes(conventions.ClientID.String(semconv.Text(c.cfg.Client())))
	return ctx, span
}

// Pending reports whether End has anything to do.
func (o *Operation) Pending() bool { return o.client != nil }

// Written notes where a record that was sent is. A negative number is not known.
func (o *Operation) Written(partition int32, offset int64) {
	if o.span != nil && partition >= 0 {
		o.span.SetAttributes(partitionOf(partition))
	}
	if o.span != nil && offset >= 0 {
		o.span.SetAttributes(conventions.Offset.Int64(offset))
	}
}

// End records the operation, which failed unless err is nil.
func (o *Operation) End(err error) {
	if o.client != nil {
		o.end(err)
	}
}

// Abandon is End for a span only, when the application is expected to try again.
func (o *Operation) Abandon(err error) {
	o.subject = nil
	o.End(err)
}

func (o *Operation) end(err error) {
	ended, errorType := time.Now(), o.client.errorType(err)
	if o.subject != nil {
		o.client.recordDuration(o.ctx, o.subject, ended.Sub(o.began), errorType)
	}
	if o.span == nil {
		return
	}
	if err != nil {
		o.span.SetAttributes(conventions.ErrorType.String(errorType))
		o.span.SetStatus(codes.Error, "") // The conventions want no repeat of the type, and the text may quote the record.
	}
	o.span.End(trace.WithTimestamp(ended))
}
