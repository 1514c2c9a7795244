package otelkafkago

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

var errUnseenReads = errors.New("the group has committed records that the otelkafkago.Reader never handed over, " +
	"so lag and lead are absent: read through it, not through the embedded kafka.Reader")

// commitWatcher follows a group reader's commits, across generations. They are
// the only sign of an application that reads through the embedded reader.
type commitWatcher struct {
	// recent spares a message the lock and the map. It is by partition, since those take turns.
	recent [64]atomic.Pointer[marks]

	// used says that the Reader has committed. Until then, the application may be doing so by other means.
	used atomic.Bool

	mu  sync.Mutex
	all map[fetch.TopicPartition]*marks
}

// marks are how far one partition has come. Each is the offset after a record, or 0 for none.
type marks struct {
	fetch.TopicPartition
	delivered atomic.Int64 // the highest that FetchMessage has handed over
	committed atomic.Int64 // the latest

	// current is the group's commit as of this generation, which is unknown if it has none. It is nil until that is logged.
	current atomic.Pointer[fetch.Offset]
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
	recent := &c.recent[uint(tp.Partition)%uint(len(c.recent))]
	m := recent.Load()
	if m == nil || m.TopicPartition != tp {
		m = c.of(tp)
		recent.Store(m)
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
			m := c.of(fetch.TopicPartition{Topic: topic, Partition: int32(partition)})
			m.committed.Store(offset)
			m.current.Store(new(fetch.At(offset)))
		}
	}
	c.used.Store(true)
}

// newGeneration forgets the group's commits, which other members may have moved.
func (c *commitWatcher) newGeneration() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.all {
		m.current.Store(nil)
	}
}

// subscribed takes the offsets that a generation begins at, unless a commit has overtaken them.
func (c *commitWatcher) subscribed(origins consumer.Offsets) {
	for tp, origin := range origins {
		if _, isCommit := origin.Value(); !isCommit {
			origin = fetch.Offset{}
		}
		c.of(tp).current.CompareAndSwap(nil, &origin)
	}
}

// describe adds the commit to a claim, and puts it in doubt if records have gone by unseen.
func (c *commitWatcher) describe(claim *fetch.Claim) {
	m := c.of(claim.TopicPartition)
	claim.InDoubt = m.committed.Load() > m.delivered.Load()
	if commit := m.current.Load(); commit != nil {
		claim.LastCommit, claim.NoCommit, claim.CommitIsOld = *commit, *commit == fetch.Offset{}, !c.used.Load()
	}
}
