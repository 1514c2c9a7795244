package otelkgo

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/adapter/internal/headers"
	"github.com/kafkaotel/kafka-otel/internal/pipeline"
)

// calls takes the context of a call to the hook, which gets only the record. The client puts that context into a record
// that has none and leaves it there, so one that is sent again would stay in the trace and the chain of its first send.
type calls struct {
	count atomic.Int64 // spares the lock while there are none

	mu       sync.Mutex
	contexts map[*kgo.Record]context.Context // A sync.Map would allocate for each.
}

func (c *calls) put(ctx context.Context, r *kgo.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.contexts == nil {
		c.contexts = map[*kgo.Record]context.Context{}
	}
	c.contexts[r] = ctx
	c.count.Store(int64(len(c.contexts)))
}

// take returns the context of a record's call, or nil if that has nothing to add to the record's own.
func (c *calls) take(r *kgo.Record) context.Context {
	if c.count.Load() == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx := c.contexts[r]
	delete(c.contexts, r)
	c.count.Store(int64(len(c.contexts)))
	return ctx
}

// sentBefore reports whether a record has had an outcome, with each of which the client sets that field.
func sentBefore(r *kgo.Record) bool { return r.LeaderEpoch == -1 }

// parentOf returns the context with the parent of a record's span. call may be nil.
func parentOf(call context.Context, r *kgo.Record) context.Context {
	if sentBefore(r) && trace.SpanContextFromContext(call).IsValid() {
		return call
	}
	return r.Context
}

// carryOn gives a record the pipeline header. call may be nil.
func carryOn(call context.Context, r *kgo.Record) {
	hop := pipeline.HopOf(r.Context)
	if hop == nil || sentBefore(r) {
		if ofCall := pipeline.HopOf(call); ofCall != nil || !hop.InProgress() {
			hop = ofCall // The record's Context is most likely left from work that is over.
		}
	}
	r.Headers = headers.CarryOn[headerFormat](hop, r.Headers)
}

// noteCall is called for each record before the client gets it.
func (o *observer) noteCall(ctx context.Context, r *kgo.Record) {
	output := o.output.Load()
	switch {
	case output == nil: // No hook will see the record.
		if o.opened() && o.all.Produce.CarriesOn {
			carryOn(ctx, r)
		}
	case output.CarriesOn && (r.Context != nil || sentBefore(r)) && pipeline.HopOf(ctx) != nil,
		output.Messaging.Traces() && r.Context != nil && sentBefore(r) && trace.SpanContextFromContext(ctx).IsValid():
		o.calls.put(ctx, r)
	}
}

// Produce is [kgo.Client.Produce]. A record that is sent again joins the trace and the pipeline in ctx.
func (c *Client) Produce(ctx context.Context, r *kgo.Record, promise func(*kgo.Record, error)) {
	c.observer.noteCall(ctx, r)
	c.Client.Produce(ctx, r, promise)
}

// TryProduce is [kgo.Client.TryProduce]. A record that is sent again joins the trace and the pipeline in ctx.
func (c *Client) TryProduce(ctx context.Context, r *kgo.Record, promise func(*kgo.Record, error)) {
	c.observer.noteCall(ctx, r)
	c.Client.TryProduce(ctx, r, promise)
}

// ProduceSync is [kgo.Client.ProduceSync]. A record that is sent again joins the trace and the pipeline in ctx.
func (c *Client) ProduceSync(ctx context.Context, rs ...*kgo.Record) kgo.ProduceResults {
	for _, r := range rs {
		c.observer.noteCall(ctx, r)
	}
	return c.Client.ProduceSync(ctx, rs...)
}

// Produce is [Client.Produce].
func (s *GroupTransactSession) Produce(ctx context.Context, r *kgo.Record, promise func(*kgo.Record, error)) {
	s.client.Produce(ctx, r, promise)
}

// TryProduce is [Client.TryProduce].
func (s *GroupTransactSession) TryProduce(ctx context.Context, r *kgo.Record, promise func(*kgo.Record, error)) {
	s.client.TryProduce(ctx, r, promise)
}

// ProduceSync is [Client.ProduceSync].
func (s *GroupTransactSession) ProduceSync(ctx context.Context, rs ...*kgo.Record) kgo.ProduceResults {
	return s.client.ProduceSync(ctx, rs...)
}
