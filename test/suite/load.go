package suite

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/fetch"
)

// Load is a steady input, and consumers of a fixed speed. Both keep to the clock, so a busy machine does not change their rates.
type Load struct {
	scene      *Scene
	partitions []fetch.TopicPartition
	ctx        context.Context
	running    sync.WaitGroup

	// These have each partition's end, and the offset after its last record that was processed.
	ends, done []atomic.Int64
}

// Feed writes a record to the next of some partitions each time that every has passed, for the rest of the test.
func (s *Scene) Feed(partitions []fetch.TopicPartition, every time.Duration) *Load {
	l := &Load{scene: s, partitions: partitions, ends: make([]atomic.Int64, len(partitions)), done: make([]atomic.Int64, len(partitions))}
	for i, tp := range partitions {
		l.ends[i].Store(s.End(tp))
	}
	l.ctx = s.T.Context()
	s.T.Cleanup(l.running.Wait)
	const batch = 10
	next := time.Now()
	l.running.Go(func() {
		for written := 0; l.waitUntil(next); next = next.Add(batch * every) {
			for range batch {
				s.Client.Produce(l.ctx, Records(partitions[written%len(partitions)], 1)[0], func(r *kgo.Record, err error) {
					if err == nil {
						l.ends[r.Partition].Store(r.Offset + 1)
					}
				})
				written++
			}
		}
	})
	return l
}

func (l *Load) waitUntil(t time.Time) (running bool) {
	select {
	case <-l.ctx.Done():
		return false
	case <-time.After(time.Until(t)):
		return true
	}
}

// AddConsumer starts one that takes cost for each record, and commits as often as it does a poll of that size.
func (l *Load) AddConsumer(cfg Config, cost time.Duration, pollSize int) {
	c := l.scene.Open(cfg)
	var running sync.WaitGroup
	l.scene.T.Cleanup(running.Wait)
	running.Go(func() {
		pollTime := time.Duration(pollSize) * cost
		for next, commitAt := time.Now(), time.Now(); l.ctx.Err() == nil; {
			ctx, cancel := context.WithTimeout(l.ctx, pollTime)
			records := c.Poll(ctx, pollSize)
			cancel()
			// It makes up for the time of a commit, but not for that of a rebalance or of being idle.
			if earliest := time.Now().Add(-2 * pollTime); next.Before(earliest) {
				next = earliest
			}
			for _, r := range records {
				next = next.Add(cost)
				_ = c.Process(l.ctx, []Record{r}, func() error { l.waitUntil(next); return nil }) // The handler has no error.
				l.done[slices.Index(l.partitions, r.TopicPartition)].Store(r.Offset + 1)
			}
			if len(records) > 0 && !next.Before(commitAt) {
				commitAt = next.Add(pollTime)
				_ = c.Commit(l.ctx) // A rebalance may refuse it, and the next one covers it.
			}
		}
	})
}

// Backlog is how many records have been written and not processed.
func (l *Load) Backlog() (records int64) {
	for i := range l.partitions {
		records += l.ends[i].Load() - l.done[i].Load()
	}
	return records
}
