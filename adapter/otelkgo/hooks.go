package otelkgo

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
)

// epochDelay gives the client time to act on a heartbeat's response, which
// the hook sees first. If it is too short, the next refresh catches up.
const epochDelay = 20 * time.Millisecond

// refusalSize is above the size of a SyncGroup response with an error, and
// below that of one with an assignment. Hooks do not show error codes.
const refusalSize = 21

// hooks watches the client's requests. None of them runs per record.
type hooks struct {
	observer *observer
	client   atomic.Pointer[kgo.Client]

	// unsampled counts responses whose throttle time is yet to be recorded. The
	// client tells of a throttle only if there is one, after the response.
	unsampled atomic.Int64

	// refused says that this attempt to join has been counted as failed.
	refused atomic.Bool
}

var _ interface {
	kgo.HookNewClient
	kgo.HookClientClosed
	kgo.HookPollStart
	kgo.HookBrokerWrite
	kgo.HookBrokerE2E
	kgo.HookBrokerThrottle
	kgo.HookGroupManageError
} = (*hooks)(nil)

func (h *hooks) OnNewClient(cl *kgo.Client) {
	if h.client.CompareAndSwap(nil, cl) {
		observers.Store(cl, h.observer)
		return
	}
	// Another client was built from this one's Opts. Hooks do not say which
	// client calls them, so they can no longer be trusted.
	h.observer.hooked.Store(false)
}

func (h *hooks) OnClientClosed(cl *kgo.Client) {
	if cl == h.client.Load() {
		h.observer.close(cl)
	}
}

func (h *hooks) OnPollStart(context.Context) { h.observer.polls.Add(1) }

func (h *hooks) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if kmsg.Key(key) != kmsg.JoinGroup {
		return
	}
	if in := h.instruments(); in != nil {
		h.refused.Store(false)
		in.Rebalance.RebalanceBegan()
		h.signal(joining)
	}
}

// instruments returns nil if what hooks see is not to be recorded.
func (h *hooks) instruments() *consumer.Instruments {
	if <-h.observer.ready; !h.observer.hooked.Load() {
		return nil
	}
	return h.observer.instruments
}

func (h *hooks) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, e2e kgo.BrokerE2E) {
	if e2e.Err() != nil {
		return
	}
	o, in, ctx := h.observer, h.instruments(), context.Background()
	if in == nil {
		return
	}
	if h.unsampled.Add(1) > 1 {
		h.OnBrokerThrottle(kgo.BrokerMetadata{}, 0, false)
	}
	switch kmsg.Key(key) {
	case kmsg.Fetch:
		in.Fetch.Fetched(ctx, e2e.DurationE2E())
	case kmsg.OffsetCommit:
		in.Rebalance.Committed(ctx, e2e.DurationE2E())
	case kmsg.SyncGroup:
		if e2e.BytesRead <= refusalSize {
			h.failed()
			return
		}
		in.Rebalance.RebalanceEnded(ctx)
		h.signal(member)
	case kmsg.LeaveGroup:
		h.signal(member) // It may be an admin request about another, so the coordinator is asked.
	case kmsg.OffsetFetch:
		o.refresh()
	case kmsg.ConsumerGroupHeartbeat:
		time.AfterFunc(epochDelay, func() {
			if o.group != nil && o.group.heartbeat() {
				o.refresh()
			}
		})
	default:
	}
}

func (h *hooks) OnBrokerThrottle(_ kgo.BrokerMetadata, throttle time.Duration, _ bool) {
	if in := h.instruments(); in != nil {
		h.unsampled.Add(-1)
		in.Fetch.Throttled(throttle)
	}
}

func (h *hooks) OnGroupManageError(error) {
	h.failed()
	h.refused.Store(false)
	h.signal(outside)
}

func (h *hooks) failed() {
	if in := h.instruments(); in != nil && !h.refused.Swap(true) {
		in.Rebalance.RebalanceFailed()
	}
}

func (h *hooks) signal(now phase) {
	if h.observer.hooked.Load() {
		h.observer.signal(now)
	}
}
