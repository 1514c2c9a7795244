package messaging

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/internal/conventions"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// HeaderMark lies between the length and the capacity of each header's value that we have written, where
// no client sends it. It tells our header on a record that is sent again from the application's own.
const HeaderMark = "kafkaotel"

// Message is all that a span may know of a record, which leaves out its key and value.
type Message struct {
	Topic     string
	Tombstone bool

	// Partition and Offset are those of a record that is processed, and negative if they are not known.
	Partition int32
	Offset    int64

	// Headers is nil if the record cannot have any. Its Set must keep a header that is there.
	Headers propagation.TextMapCarrier
}

// Send begins a record's send, and puts its context into the headers unless they have one.
func (c *Client) Send(ctx context.Context, m Message) (context.Context, Operation) {
	if c == nil {
		return ctx, Operation{}
	}
	s := c.subject(&conventions.Send, m.Topic, noPartition)
	parent, theirs := trace.SpanContextFromContext(ctx), c.ContextOf(m.Headers)
	var o Operation
	if m.Headers != nil && !theirs.IsValid() {
		ctx, o = c.begin(ctx, s, &parent)
		c.inject(ctx, m.Headers)
	} else {
		// Some clients' sends take no context, and then the header is how an application names the parent.
		if theirs.IsValid() && !parent.IsValid() {
			ctx, parent = trace.ContextWithRemoteSpanContext(ctx, theirs), theirs
		}
		ctx, o = c.begin(ctx, s, &parent, asClient)
		o.link(theirs)
	}
	o.noteTombstone(m)
	return ctx, o
}

// asClient is for a send whose own context is not the one that travels.
var asClient = trace.WithSpanKind(trace.SpanKindClient)

// Process begins the work on a record, in the trace that the record has brought.
func (c *Client) Process(ctx context.Context, m Message) (context.Context, Operation) {
	if c == nil {
		return ctx, Operation{}
	}
	s := c.subject(&conventions.Process, m.Topic, m.Partition)
	continued := c.extract(ctx, m.Headers)
	parent := trace.SpanContextFromContext(continued)
	var o Operation
	// Without a header that can be read, the parent is the caller's span.
	broken := parent.IsValid() && parent.Equal(trace.SpanContextFromContext(ctx)) && c.hasBrokenContext(m.Headers)
	if broken {
		continued, o = c.begin(continued, s, new(trace.SpanContext), trace.WithNewRoot())
	} else {
		continued, o = c.begin(continued, s, &parent)
	}
	if o.span == nil {
		return continued, o
	}
	// The conventions link to the producer also where it is the parent, and to a caller that is not.
	o.link(c.ContextOf(m.Headers))
	if caller := trace.SpanContextFromContext(ctx); broken || !caller.Equal(parent) {
		o.link(caller)
	}
	o.Written(noPartition, m.Offset)
	o.noteTombstone(m)
	return continued, o
}

// ProcessBatch begins the work on n records at once. A span has one parent,
// so this one stays in the caller's trace, and links to those of the records.
func (c *Client) ProcessBatch(ctx context.Context, n int, message func(i int) Message) (context.Context, Operation) {
	if c == nil || n == 0 {
		return ctx, Operation{}
	}
	common := message(0)
	for i := 1; i < n && common.Topic != ""; i++ {
		if m := message(i); m.Topic != common.Topic {
			common.Topic, common.Partition = "", noPartition
		} else if m.Partition != common.Partition {
			common.Partition = noPartition
		}
	}
	ctx, o := c.begin(ctx, c.subject(&conventions.Process, common.Topic, common.Partition), new(trace.SpanContextFromContext(ctx)))
	if o.span == nil {
		return ctx, o
	}
	o.span.SetAttributes(conventions.BatchSize.Int(n))
	c.linkBatch(ctx, o.span, n, message)
	return ctx, o
}

// Callback begins the span of a rebalance callback, such as "assigned". The conventions have none for that.
func (c *Client) Callback(ctx context.Context, callback string) (context.Context, Operation) {
	if !c.Traces() {
		return ctx, Operation{}
	}
	attributes := append(c.group(), conventions.System.String(conventions.Kafka), semconv.CallbackKey.String(callback))
	ctx, span := c.start(ctx, "rebalance "+callback, []trace.SpanStartOption{trace.WithAttributes(attributes...)})
	return ctx, Operation{client: c, span: span}
}

func (o *Operation) link(to trace.SpanContext) {
	if o.span != nil && to.IsValid() {
		o.span.AddLink(trace.Link{SpanContext: to})
	}
}

func (o *Operation) noteTombstone(m Message) {
	if o.span != nil && m.Tombstone {
		o.span.SetAttributes(conventions.Tombstone.Bool(true))
	}
}

// ContextOf returns the context in headers, which is not valid if they have none.
func (c *Client) ContextOf(headers propagation.TextMapCarrier) trace.SpanContext {
	return trace.SpanContextFromContext(c.extract(context.Background(), headers))
}

// hasBrokenContext reports whether headers have a trace header that cannot be read.
func (c *Client) hasBrokenContext(headers propagation.TextMapCarrier) (has bool) {
	c.withHeaders(headers, func() {
		has = slices.ContainsFunc(c.propagator().Fields(), func(key string) bool { return key != "baggage" && headers.Get(key) != "" })
	})
	return has && !c.ContextOf(headers).IsValid()
}

func (c *Client) extract(ctx context.Context, headers propagation.TextMapCarrier) context.Context {
	c.withHeaders(headers, func() { ctx = c.propagator().Extract(ctx, headers) })
	return ctx
}

func (c *Client) inject(ctx context.Context, headers propagation.TextMapCarrier) {
	c.withHeaders(headers, func() { c.propagator().Inject(ctx, headers) })
}

// withHeaders calls use if there are headers and spans. Whoever can write to a topic
// chooses what a propagator reads, so its panic must not be the application's.
func (c *Client) withHeaders(headers propagation.TextMapCarrier, use func()) {
	if headers == nil || c.tracer == nil {
		return
	}
	if err := report.Guard(func() error { use(); return nil }); err != nil {
		c.report.Error("use a record's trace headers", err)
	}
}
