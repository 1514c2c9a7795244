package suite

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/simnet"
)

// ProducerKind is one of a client's ways to produce.
type ProducerKind struct {
	Name string

	// Waits says that Send returns only with the outcomes.
	Waits bool

	// HidesReader says that results go to no callback, and to no channel that the adapter hands out.
	HidesReader bool

	// Reorders says that a retry can change the order of a partition, as it can
	// on sarama and librdkafka unless the producer is idempotent.
	Reorders bool

	// CommitsOffsets says that its transactions can commit for a [Consumer].
	Transactions, CommitsOffsets bool

	Open func(cfg ProducerConfig) (Producer, error)
}

// MaxRecordBytes is the most that the suite's producers accept.
const MaxRecordBytes = 100_000

// ProducerConfig describes a producer. It keeps the order of a partition, waits for
// all replicas, and refuses records above [MaxRecordBytes].
type ProducerConfig struct {
	Brokers []string
	Host    *simnet.Host // nil for the real network

	// SmallBuffers makes its queues and channels hold about ten records.
	SmallBuffers bool

	// Impatient makes it give a record up within a few seconds.
	Impatient bool

	Transactional bool

	// NoAcks makes it ask for no acknowledgement.
	NoAcks bool

	// OnResult is called for one record at a time. If it is nil, nobody reads the results.
	OnResult func(Result)

	// Plain asks for the client without the adapter.
	Plain   bool
	Options []otelkafka.Option
}

// Output is a record to produce. Each also gets a key of 1 byte, and a header of 2.
type Output struct {
	fetch.TopicPartition
	Value []byte

	// Tag goes where the client has room for the application's own value.
	Tag int

	// Parent, if valid, is the span in which the application sends it.
	Parent trace.SpanContext

	// TraceParent, if set, is the value of a header [TraceKey] that the application adds.
	TraceParent string

	// In, if set, is the context from which that of the send is derived.
	In context.Context

	// Headers, unless they are nil, take the place of the usual ones.
	Headers []Header

	// Message, if set, has the driver use one of the client's messages for each send of this Output.
	Message *Message
}

// Message holds one of a client's messages.
type Message struct{ kept any }

// MessageFor returns fresh, unless o has had a message before.
func MessageFor[M any](o Output, fresh *M) *M {
	if o.Message == nil {
		return fresh
	}
	if o.Message.kept == nil {
		o.Message.kept = fresh
	}
	return o.Message.kept.(*M)
}

// TraceKey is the header that has a W3C trace context.
const TraceKey = "traceparent"

// Context returns the one that o is sent in.
func (o Output) Context() context.Context {
	return trace.ContextWithSpanContext(cmp.Or(o.In, context.Background()), o.Parent)
}

// Header has the fields of most clients' headers.
type Header = struct {
	Key   string
	Value []byte
}

// HeadersOf returns the headers of o.
func HeadersOf[H ~Header](o Output) []H {
	if o.Headers != nil {
		return HeadersAs[H](o.Headers)
	}
	return append([]H{{"h", []byte("v")}}, TraceHeaders[H](o.TraceParent)...)
}

// HeadersAs returns a copy of headers in another client's type.
func HeadersAs[To, From ~Header](headers []From) []To {
	if len(headers) == 0 {
		return nil
	}
	copies := make([]To, len(headers))
	for i, h := range headers {
		copies[i] = To(Header(h))
	}
	return copies
}

// TraceHeaders returns the header with that value, or none if it is empty.
func TraceHeaders[H ~Header](traceParent string) []H {
	if traceParent == "" {
		return nil
	}
	return []H{{TraceKey, []byte(traceParent)}}
}

// TraceParentIn is the reverse of TraceHeaders. It joins the values if there are several.
func TraceParentIn[H ~Header](headers []H) (values string) {
	for _, h := range headers {
		if Header(h).Key == TraceKey {
			values += string(Header(h).Value)
		}
	}
	return values
}

// Result is what the application learns of an [Output].
type Result struct {
	Tag    int
	Offset int64 // 0 with an error
	Err    string
}

// Report calls OnResult, if there is one.
func (c ProducerConfig) Report(tag int, offset int64, err error) {
	switch {
	case c.OnResult == nil:
	case err != nil:
		c.OnResult(Result{Tag: tag, Err: err.Error()})
	default:
		c.OnResult(Result{Tag: tag, Offset: offset})
	}
}

// Producer is an application that produces only what it is told.
type Producer interface {
	// Send waits for room, if there is none.
	Send(outputs ...Output)

	// Close flushes and closes. The results have been reported when it returns. It
	// returns what the client's calls have, as text, and may be called only once.
	Close() string
}

// Dropper is a [Producer] whose client gives its pending records up when it is closed. The others wait for them.
type Dropper interface {
	// Drop closes the client without a flush. Close must still be called.
	Drop()
}

// Transactor is a [Producer] with transactions.
type Transactor interface {
	Begin() error
	End(ctx context.Context, commit bool) error
}

// OffsetCommitter is a [Transactor] that can add a consumer's offset to its transaction.
type OffsetCommitter interface {
	AddOffset(ctx context.Context, c Consumer, group string, tp fetch.TopicPartition, offset int64) error
}

// Processor is an adapter's two calls for records of type R.
type Processor[R any] interface {
	Process(ctx context.Context, record R, handle func(context.Context, R) error) error
	ProcessBatch(ctx context.Context, records []R, handle func(context.Context, []R) error) error
}

// WithoutContext makes a handler for [Consumer.ProcessIn] of one for [Consumer.Process].
func WithoutContext(handle func() error) func(context.Context) error {
	return func(context.Context) error { return handle() }
}

// ProcessAs is [Consumer.ProcessIn], given how to make the client's own records.
func ProcessAs[R any](ctx context.Context, p Processor[R], records []Record, handle func(context.Context) error, convert func(Record) R) error {
	converted := make([]R, len(records))
	for i, r := range records {
		converted[i] = convert(r)
	}
	if len(records) == 1 {
		return p.Process(ctx, converted[0], func(ctx context.Context, _ R) error { return handle(ctx) })
	}
	return p.ProcessBatch(ctx, converted, func(ctx context.Context, _ []R) error { return handle(ctx) })
}
