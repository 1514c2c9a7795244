//go:build cgo

package otelconfluent

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
)

// hurriedTimeout is how long a look-up may use the application's handle, and so hold up its Close.
const hurriedTimeout = 200 * time.Millisecond

// discover looks up the committed offsets that new partitions start at. The
// client shows no position until it has handed over a record.
func (a *assignment) discover(ctx context.Context) (changed bool, err error) {
	wanted, restarts, hurry := a.withoutOrigin()
	if len(wanted) == 0 {
		return false, nil
	}
	var committed consumer.Offsets
	if hurry {
		committed = a.committedInHurry(wanted)
	}
	if len(committed) < len(wanted) {
		committed, err = a.cluster.committed(ctx, wanted)
	}
	for tp, offset := range committed {
		committed[tp] = cmp.Or(offset, a.reset)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if restarts == a.restarts {
		maps.Copy(a.origins, committed)
	}
	return len(committed) > 0, err
}

// withoutOrigin lists the partitions to ask about, and forgets those that are
// no longer owned. hurry is true once after each assignment.
func (a *assignment) withoutOrigin() (wanted []kafka.TopicPartition, restarts uint64, hurry bool) {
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
		if len(wanted) > 0 {
			hurry, a.hurry = a.hurry, false
		}
	})
	return wanted, restarts, hurry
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
