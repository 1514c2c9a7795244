package fetch

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// clientReading is the values of a whole consumer.
type clientReading struct {
	assigned, lagMax, leadMin, retentionUnknown optional[int64]
	age, catchUp                                optional[time.Duration]

	// stale says that some partition may be worse than lagMax and leadMin, unseen.
	stale bool
}

// lagSum is the lag of a topic's partitions, as far as it is known.
type lagSum struct {
	lag   optional[int64]
	tags  []metric.ObserveOption
	stale bool // as one of them is
}

// snapshot is a consumer's values at one collection. It changes nothing in the
// consumer. Its slices are reused, so that a collection's allocations do not
// grow with partitions.
type snapshot struct {
	consumer *consumer
	now      time.Duration
	wall     partition.Timestamp

	readings []reading // by partition, or by topic without the partition tag
	lagSums  []lagSum  // by topic
	client   clientReading
	totals   []totals

	// The claims are read while those of the provider's other consumers are.
	call   report.Call[claimList]
	serial uint64 // the consumer's, before they were read

	finished   instrument.Finished
	claims     []Claim
	partitions []*ownedPartition
	seen       []*ownedPartition // by their index, those that a claim has listed
}

// begin starts to read the claims.
func (s *snapshot) begin(c *consumer) {
	s.consumer = c
	if c.claims != nil {
		c.locked(func() { s.serial = c.serial })
		s.call = c.readClaims(s.claims)
	}
}

// finish waits for the claims, and reads the values.
func (s *snapshot) finish() {
	c := s.consumer
	s.readings, s.lagSums, s.client = s.readings[:0], s.lagSums[:0], clientReading{}
	s.finished = c.set.Finished(s.finished)
	if c.claims == nil {
		s.readAssigned()
	} else {
		s.readClaimed()
	}
	c.locked(func() {
		left := c.forecast.read(c.set.Now()).CatchUp
		s.client.catchUp = some(left, left > 0)
	})
	s.totals = c.appendTotals(s.totals[:0])
}

// release keeps the buffers, and nothing that would keep a closed consumer or an expired topic alive.
func (s *snapshot) release() {
	s.consumer, s.call = nil, report.Call[claimList]{}
	clear(s.totals)
	clear(s.lagSums)
}

func (s *snapshot) readClock() {
	now := time.Now()
	s.now, s.wall = s.consumer.set.Elapsed(now), partition.TimestampOf(now)
}

func (s *snapshot) readAssigned() {
	c, assigned := s.consumer, &s.client.assigned
	s.readClock()
	c.locked(func() { assigned.OK = c.explicit })
	s.partitions = c.eachPartitionWith(s.partitions, func(p *ownedPartition) {
		assigned.Value++
		if p.inDoubt {
			assigned.OK = false
		} else {
			state := p.state
			s.read(p, &state)
		}
	})
}

// readClaimed goes by the client's assignment of this moment, so that a
// revoked partition is gone before the refresher hears of it.
func (s *snapshot) readClaimed() {
	c, assigned := s.consumer, &s.client.assigned
	list, ok := s.call.Wait()
	s.claims = list.claims
	if !ok {
		return
	}
	s.readClock()
	assigned.OK = list.complete
	var unknown map[TopicPartition]bool // to the refresher, so far
	c.inStrides(len(list.claims), func(i int) {
		claim := &list.claims[i]
		switch p := c.assignment.find(claim.TopicPartition); {
		case claim.InDoubt:
			assigned.OK = false
		case p == nil:
			if unknown == nil {
				unknown = map[TopicPartition]bool{}
			}
			unknown[claim.TopicPartition] = true
		case s.firstClaimOf(p):
			assigned.Value++
			state := p.state // The claim may be news, and only the refresher may apply it for good.
			c.claimEvents(&state, p.paused, claim, s.serial, s.now)
			s.read(p, &state)
		}
	})
	clear(s.seen)
	assigned.Value += int64(len(unknown))
	if len(unknown) > 0 || c.settings.Refresh == 0 { // Without refreshes, nothing else would date a commit.
		c.wake()
	}
}

// firstClaimOf is false for a partition that the claims list again.
func (s *snapshot) firstClaimOf(p *ownedPartition) bool {
	seen := slot(&s.seen, p.index)
	first := *seen != p
	*seen = p
	return first
}

// read takes a copy of p's state.
func (s *snapshot) read(p *ownedPartition, state *partition.State) {
	cfg := &s.consumer.set.Config
	if done, ok := s.finished[instrument.Partition(p.TopicPartition)]; ok {
		state.Finished(s.consumer.set.Elapsed(done.At))
	}
	r := reading{Reading: state.Read(s.now, s.wall), tags: p.tags}
	if p.restore != nil {
		p.restore.Read(state, &r.Reading, s.now)
	}
	r.readWindows(&p.samples, s.now, cfg.Window)
	sum := slot(&s.lagSums, p.topic.index)
	sum.tags, sum.stale, s.client.stale = p.topic.tags, sum.stale || r.Stale, s.client.stale || r.Stale
	add(&sum.lag, r.Lag)
	raise(&s.client.lagMax, r.lagMax)
	lower(&s.client.leadMin, r.leadMin)
	raise(&s.client.age, some(r.Age, true))
	if unknown, sure := p.topic.settings.Unknown(); sure {
		s.client.retentionUnknown.OK = true
		if unknown {
			s.client.retentionUnknown.Value++
		}
	}

	if !cfg.PartitionTag {
		place := slot(&s.readings, p.topic.index)
		place.tags = p.topic.tags
		place.merge(&r)
		return
	}
	// Claims may come in any order, and the SDK is faster if its series do not.
	place := slot(&s.readings, p.index)
	if place.tags != nil { // A revoke has moved p since the collection began.
		place = slot(&s.readings, len(s.readings))
	}
	*place = r
}

// slot returns the i'th place of a list, which it grows with zero values. An
// empty reading gives no series.
func slot[T any](list *[]T, i int) *T {
	var zero T
	for len(*list) <= i {
		*list = append(*list, zero)
	}
	return &(*list)[i]
}
