package otelkgo

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/pending"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// observers maps each live *kgo.Client to its *observer, for the callbacks.
var observers sync.Map

var errShareGroup = errors.New("a share group has no positions, so the client reports no consumer metrics")

// observer is the instrumentation of one client.
type observer struct {
	// hooked says that hooks tell us what this client does.
	hooked atomic.Bool

	// consumes says that the client has a group, or has had a topic to read.
	consumes atomic.Bool

	// unacknowledged says that the client produces with acks=0.
	unacknowledged atomic.Bool

	// pending has the records that are being produced, and calls the contexts of those that are about to be.
	pending *pending.Table[doomed]
	calls   calls

	// output is all.Produce, from when that is set and for as long as hooks can be trusted.
	output atomic.Pointer[producer.Instruments]

	outcomes outcomes

	// The difference is the polls that went around the wrapper.
	polls, wrappedPolls atomic.Uint64

	// The client may call hooks and callbacks before its constructor returns.
	// The fields below are set when ready is closed.
	ready       chan struct{}
	all         *consumer.Instruments // nil if they could not be opened
	instruments *consumer.Instruments // the same, but nil also in a share group, which has no consumer metrics
	cluster     *cluster
	group       *groupConsumer // nil without a group
	direct      *direct        // nil with one
}

func newObserver() *observer {
	return &observer{ready: make(chan struct{}), pending: pending.NewTable[doomed]()}
}

// option returns the client's value of an option, or the zero value.
func option[T, O any](cl *kgo.Client, opt O) T {
	value, _ := cl.OptValue(opt).(T)
	return value
}

func (o *observer) start(cl *kgo.Client, cfg config.Config) error {
	defer close(o.ready)
	clientID, groupID := option[string](cl, kgo.ClientID), option[string](cl, kgo.ConsumerGroup)
	o.cluster = newCluster(cl)
	source, shares := o.cluster.source(), option[string](cl, kgo.ShareGroup) != ""
	switch {
	case shares:
		source = fetch.Source{}
		report.New(clientID, groupID).Error("instrument", errShareGroup)
	case groupID != "":
		o.consumes.Store(true)
		o.group = newGroupConsumer(cl, o, groupID)
		o.watchCommits(cl)
		source.Claims, source.Discover, source.Commits = o.described(cl, o.group.claims), o.group.discover, o.group.fetchCommits
	default:
		o.direct = newDirect(cl, o)
		source.Claims = o.described(cl, o.direct.claims)
	}
	if !shares {
		source.Subscription = o.subscription(cl)
	}
	o.unacknowledged.Store(cl.OptValue(kgo.RequiredAcks) == kgo.NoAck())
	cfg.Pending = o.pending
	cfg.ErrorCode, cfg.Brokers = errorCode, option[[]string](cl, kgo.SeedBrokers)
	var err error
	if o.all, err = consumer.OpenWithProducer(cfg, clientID, groupID, source); err != nil {
		observers.Delete(cl)
		return fmt.Errorf("otelkgo: %w", err)
	}
	if o.hooked.Load() {
		o.output.Store(&o.all.Produce)
	}
	o.all.Signs.Add(o.describer(cl))
	o.all.Signs.Explain(explain)
	if !shares {
		o.instruments = o.all
		o.instruments.Fetch.Refresh()
	}
	return nil
}

type claimsFunc = func(into []fetch.Claim) ([]fetch.Claim, bool)

// described adds to the claims in list what is the same with and without a group.
func (o *observer) described(cl *kgo.Client, list claimsFunc) claimsFunc {
	reset, resetWhileReading := resetsOf(option[kgo.Offset](cl, kgo.ConsumeResetOffset))
	return func(into []fetch.Claim) ([]fetch.Claim, bool) {
		claims, complete := list(into)
		topics, partitions := cl.PauseFetchTopics(), cl.PauseFetchPartitions(nil) // These only read.
		for _, numbers := range partitions {
			slices.Sort(numbers)
		}
		drained := o.pollsUnseen() && cl.BufferedFetchRecords() == 0
		for i := range claims {
			claims[i].Reset, claims[i].ResetWhileReading, claims[i].Drained = reset, resetWhileReading, drained
			_, paused := slices.BinarySearch(partitions[claims[i].Topic], claims[i].Partition)
			claims[i].Paused = paused || slices.Contains(topics, claims[i].Topic)
		}
		return claims, complete
	}
}

// pollsUnseen reports whether the application polls only the embedded client, or may.
func (o *observer) pollsUnseen() bool {
	return o.wrappedPolls.Load() == 0 && (o.polls.Load() > 0 || !o.hooked.Load())
}

// started reports whether the observer has consumer metrics, without waiting.
func (o *observer) started() bool { return o.opened() && o.instruments != nil }

// opened is like started, for any metrics.
func (o *observer) opened() bool {
	select {
	case <-o.ready:
		return o.all != nil
	default:
		return false
	}
}

func (o *observer) refresh() {
	if o.started() {
		o.instruments.Fetch.Refresh()
	}
}

func (o *observer) settle() {
	if o.started() {
		o.instruments.Fetch.Settle()
	}
}

func (o *observer) signal(e event) {
	if o.started() && o.group != nil {
		o.group.signal(e)
	}
}

func (o *observer) close(cl *kgo.Client) {
	observers.CompareAndDelete(cl, o)
	if o.opened() {
		o.all.Close()
		o.cluster.brokers.Close()
	}
}
