package otelkgo

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
)

// epochDelay gives the client time to act on a heartbeat's response, which
// the hook sees first. If it is too short, the next refresh catches up.
const epochDelay = 20 * time.Millisecond

// Hooks show neither error codes nor assignments, only the size of a SyncGroup response.
const (
	// refusalSize is above that of a response with an error, or an old one with
	// no assignment, and below that of any with an assignment.
	refusalSize = 21

	// emptySize is that of a newer response with no assignment, less the name of its balancer.
	emptySize = 27
)

// hooks watches the client's requests. Only those of producerHooks run per record.
type hooks struct {
	producerHooks
	observer *observer
	client   atomic.Pointer[kgo.Client]

	// unsampled counts responses whose throttle time is yet to be recorded. The
	// client tells of a throttle only if there is one, after the response.
	unsampled atomic.Int64
}

var _ interface {
	kgo.HookNewClient
	kgo.HookClientClosed
	kgo.HookPollStart
	kgo.HookBrokerWrite
	kgo.HookBrokerE2E
	kgo.HookBrokerThrottle
	kgo.HookGroupManageError
	kgo.HookProduceRecordBuffered
	kgo.HookProduceRecordUnbuffered
	kgo.HookProduceBatchWritten
} = (*hooks)(nil)

func (h *hooks) OnNewClient(cl *kgo.Client) {
	if h.client.CompareAndSwap(nil, cl) {
		observers.Store(cl, h.observer)
		return
	}
	// Another client was built from this one's Opts. Hooks do not say which
	// client calls them, so they can no longer be trusted.
	h.observer.hooked.Store(false)
	if output := h.observer.output.Swap(nil); output != nil {
		output.Close()
	}
	if h.observer.started() {
		h.observer.instruments.Rebalance.RebalanceAbandoned() // Its end would go unseen.
	}
}

func (h *hooks) OnClientClosed(cl *kgo.Client) {
	if cl == h.client.Load() {
		h.awaitOutcomes()
		h.observer.close(cl)
	}
}

func (h *hooks) OnPollStart(context.Context) { h.observer.polls.Add(1) }

func (h *hooks) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	switch kmsg.Key(key) {
	case kmsg.JoinGroup:
		h.signal(joinSent)
	case kmsg.Heartbeat:
		h.signal(sessionRuns)
	default:
	}
}

// instruments returns nil if what hooks see is not to be recorded.
func (h *hooks) instruments() *consumer.Instruments {
	<-h.observer.ready
	if !h.observer.hooked.Load() {
		return nil
	}
	return h.observer.instruments
}

func (h *hooks) OnBrokerE2E(broker kgo.BrokerMetadata, key int16, e2e kgo.BrokerE2E) {
	defer h.followCommits(kmsg.Key(key), e2e.Err())
	if e2e.Err() != nil || h.responded(broker, key, &e2e) {
		return
	}
	o, in, ctx := h.observer, h.instruments(), context.Background()
	if in == nil || !o.consumes.Load() {
		return
	}
	if h.unsampled.Add(1) > 1 {
		h.consumerThrottled(0)
	}
	switch kmsg.Key(key) {
	case kmsg.Fetch:
		in.Fetch.Fetched(ctx, e2e.DurationE2E())
	case kmsg.OffsetCommit:
		in.Rebalance.Committed(ctx, e2e.DurationE2E())
	case kmsg.TxnOffsetCommit:
		in.Rebalance.Committed(ctx, e2e.DurationE2E())
		if o.group != nil {
			o.group.commits.transactional.Store(true)
		}
	case kmsg.SyncGroup:
		h.signal(h.syncResult(e2e.BytesRead))
	case kmsg.LeaveGroup:
		h.signal(leaveAnswered)
	case kmsg.OffsetFetch:
		o.refresh()
	case kmsg.ConsumerGroupHeartbeat:
		if o.group != nil {
			time.AfterFunc(epochDelay, o.group.heartbeat)
		}
	default:
	}
}

func (h *hooks) OnBrokerThrottle(broker kgo.BrokerMetadata, throttle time.Duration, _ bool) {
	if !h.producerThrottled(broker, throttle) {
		h.consumerThrottled(throttle)
	}
}

func (h *hooks) consumerThrottled(throttle time.Duration) {
	if in := h.instruments(); in != nil && h.observer.consumes.Load() {
		h.unsampled.Add(-1)
		in.Fetch.Throttled(throttle)
	}
}

func (h *hooks) syncResult(size int) event {
	empty := slices.ContainsFunc(option[[]kgo.GroupBalancer](h.client.Load(), kgo.Balancers), func(b kgo.GroupBalancer) bool {
		return size == emptySize+len(b.ProtocolName())
	})
	if empty || size <= refusalSize {
		return syncedEmpty
	}
	return synced
}

func (h *hooks) OnGroupManageError(error) { h.signal(sessionFailed) }

func (h *hooks) signal(e event) {
	if h.instruments() != nil {
		h.observer.signal(e)
	}
}
