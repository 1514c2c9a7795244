package otelkgo

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/trace"
)

// parents takes the context of a call to the hook, which gets only the record. The client puts that context into a
// record that has none and leaves it there, so one that is sent again would stay in the trace of its first send.
type parents struct {
	count atomic.Int64 // spares the lock while there are none
	calls sync.Map     // from a *kgo.Record to the context of its call
}

// take returns the context with the parent of a record's span.
func (p *parents) take(r *kgo.Record) context.Context {
	if p.count.Load() > 0 {
		if ctx, found := p.calls.LoadAndDelete(r); found {
			p.count.Add(-1)
			return ctx.(context.Context)
		}
	}
	return r.Context
}

// noteParent is called for each record before the client gets it.
func (o *observer) noteParent(ctx context.Context, r *kgo.Record) {
	if output := o.output.Load(); output == nil || !output.Messaging.Traces() {
		return
	}
	sentBefore := r.Context != nil && r.LeaderEpoch == -1 // The client sets that with each outcome.
	if sentBefore && trace.SpanContextFromContext(ctx).IsValid() {
		if _, found := o.parents.calls.Swap(r, ctx); !found {
			o.parents.count.Add(1)
		}
	}
}

// Produce is [kgo.Client.Produce]. A record that is sent again joins the trace in ctx.
func (c *Client) Produce(ctx context.Context, r *kgo.Record, promise func(*kgo.Record, error)) {
	c.observer.noteParent(ctx, r)
	c.Client.Produce(ctx, r, promise)
}

// TryProduce is [kgo.Client.TryProduce]. A record that is sent again joins the trace in ctx.
func (c *Client) TryProduce(ctx context.Context, r *kgo.Record, promise func(*kgo.Record, error)) {
	c.observer.noteParent(ctx, r)
	c.Client.TryProduce(ctx, r, promise)
}

// ProduceSync is [kgo.Client.ProduceSync]. A record that is sent again joins the trace in ctx.
func (c *Client) ProduceSync(ctx context.Context, rs ...*kgo.Record) kgo.ProduceResults {
	for _, r := range rs {
		c.observer.noteParent(ctx, r)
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
