package otelkafkago

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kafkaotel/kafka-otel/fetch"
)

var errUnseenReads = errors.New("the group has committed records that the otelkafkago.Reader never handed over, " +
	"so lag and lead are absent: read through it, not through the embedded kafka.Reader")

// commitWatcher follows a group reader's commits, across generations. They are
// the only sign of an application that reads through the embedded reader.
type commitWatcher struct {
	recent atomic.Pointer[marks] // Messages come in runs from one partition.

	mu  sync.Mutex
	all map[fetch.TopicPartition]*marks
}

// marks are how far one partition has come. Each is the offset after a record, or 0 for none.
type marks struct {
	fetch.TopicPartition
	delivered atomic.Int64 // the highest that FetchMessage has handed over
	committed atomic.Int64 // the latest
}

func (c *commitWatcher) of(tp fetch.TopicPartition) *marks {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.all[tp] == nil {
		c.all[tp] = &marks{TopicPartition: tp}
	}
	return c.all[tp]
}

func (c *commitWatcher) delivered(tp fetch.TopicPartition, position int64) {
	m := c.recent.Load()
	if m == nil || m.TopicPartition != tp {
		m = c.of(tp)
		c.recent.Store(m)
	}
	for old := m.delivered.Load(); old < position && !m.delivered.CompareAndSwap(old, position); {
		old = m.delivered.Load()
	}
}

// read takes the report in a line about a commit: "topic: T" for each topic,
// followed by "partition P: OFFSET" for each of its partitions.
func (c *commitWatcher) read(report string) {
	var topic string
	for line := range strings.Lines(report) {
		subject, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if subject == "topic" {
			topic = value
			continue
		}
		partition, partitionErr := strconv.ParseInt(strings.TrimPrefix(subject, "partition "), 10, 32)
		offset, offsetErr := strconv.ParseInt(value, 10, 64)
		if partitionErr == nil && offsetErr == nil {
			c.of(fetch.TopicPartition{Topic: topic, Partition: int32(partition)}).committed.Store(offset)
		}
	}
}

// describe adds the commit to a claim, and puts it in doubt if records have gone by unseen.
func (c *commitWatcher) describe(claim *fetch.Claim) {
	m := c.of(claim.TopicPartition)
	if committed := m.committed.Load(); committed > 0 {
		claim.LastCommit, claim.InDoubt = fetch.At(committed), committed > m.delivered.Load()
	}
}
