//go:build cgo

package otelconfluent

import (
	"cmp"
	"context"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
)

// hurriedTimeout is how long a look-up may use the application's handle, and so hold up its Close.
const hurriedTimeout = 200 * time.Millisecond

// discover looks up the committed offsets that new partitions start at. The
// client shows no position until it has handed over a record.
func (a *assignment) discover(ctx context.Context) (changed bool, err error) {
	a.discovers.Store(true)
	changed = a.askInHurry()
	wanted, restarts := a.withoutOrigin()
	if len(wanted) == 0 {
		return changed, nil
	}
	committed, err := a.cluster.committed(ctx, wanted)
	a.learnOrigins(committed, restarts)
	return changed || len(committed) > 0, err
}

// beforeCommit keeps the first commit of an assignment from replacing the commits that it began at, before we know those.
func (a *assignment) beforeCommit() {
	a.mu.Lock()
	first := a.committedIn != a.restarts
	a.committedIn = a.restarts
	a.mu.Unlock()
	if first && a.discovers.Load() {
		a.askInHurry()
	}
}

// askInHurry makes one request after each assignment, or waits for that.
func (a *assignment) askInHurry() (learnt bool) {
	a.hurrying.Lock()
	defer a.hurrying.Unlock()
	a.mu.Lock()
	hurry := a.hurry
	a.mu.Unlock()
	if !hurry {
		return false
	}
	wanted, restarts := a.withoutOrigin()
	if len(wanted) == 0 {
		return false
	}
	committed := a.committedInHurry(wanted)
	a.learnOrigins(committed, restarts)
	return len(committed) > 0
}

// learnOrigins takes the answer to a request, unless partitions have been assigned since.
func (a *assignment) learnOrigins(committed consumer.Offsets, restarts uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if restarts != a.restarts {
		return
	}
	a.hurry = false
	for tp, offset := range committed {
		if _, known := a.origins[tp]; !known { // An earlier answer is nearer to the start.
			a.origins[tp] = cmp.Or(offset, a.reset)
		}
	}
}

// withoutOrigin lists the partitions to ask about, and forgets those that are no longer owned.
func (a *assignment) withoutOrigin() (wanted []kafka.TopicPartition, restarts uint64) {
	a.use(func(_ *kafka.Consumer, owned []kafka.TopicPartition) {
		a.mu.Lock()
		defer a.mu.Unlock()
		kept := consumer.Offsets{}
		for _, p := range owned {
			if origin, known := a.origins[nameOf(p)]; known {
				kept[nameOf(p)] = origin
			} else if startsAtCommit(p) && !a.eventsChannel {
				wanted = append(wanted, p)
			}
		}
		a.origins, restarts = kept, a.restarts
	})
	return wanted, restarts
}

// committedInHurry asks through the application's handle, which is making the same
// request on an open connection to the coordinator. Ours can take over 100 ms to
// connect, and by then the application may have replaced the commits that it began at.
// After a failure it returns fewer, and the look-up through our handle reports the cause.
func (a *assignment) committedInHurry(wanted []kafka.TopicPartition) (committed consumer.Offsets) {
	a.use(func(handle *kafka.Consumer, _ []kafka.TopicPartition) {
		if commits, err := handle.Committed(wanted, int(hurriedTimeout.Milliseconds())); err == nil {
			committed = listCommits(commits).Offsets
		}
	})
	return committed
}
