//go:build cgo

package otelconfluent

import (
	"sync"
	"sync/atomic"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// assignment reads the partitions and positions in the client's memory.
type assignment struct {
	settings
	cluster   *cluster
	usesGroup func() bool

	// Touching the handle once Close has begun can abort the process.
	handleMu sync.RWMutex
	handle   *kafka.Consumer // nil from then on

	// hurrying is held while the application's handle is asked for origins. discovers says that anyone wants those.
	hurrying  sync.Mutex
	discovers atomic.Bool

	mu          sync.Mutex
	origins     consumer.Offsets // of partitions that start at their committed offset
	restarts    uint64
	committedIn uint64 // what restarts was at the last commit
	hurry       bool   // there are new partitions whose commits have not been asked for
	paused      map[fetch.TopicPartition]bool
	leftBehind  map[fetch.TopicPartition]kafka.Offset // the positions from before seeks
}

func newAssignment(handle *kafka.Consumer, s settings, c *cluster, usesGroup func() bool) *assignment {
	return &assignment{
		settings: s, cluster: c, handle: handle, usesGroup: usesGroup,
		origins: consumer.Offsets{}, paused: map[fetch.TopicPartition]bool{}, leftBehind: map[fetch.TopicPartition]kafka.Offset{},
	}
}

// letGo waits for any use of the handle to end, and prevents more.
func (a *assignment) letGo() {
	a.handleMu.Lock()
	defer a.handleMu.Unlock()
	a.handle = nil
}

// use calls f with the handle and its partitions, unless it is closing. A
// consumer that was evicted lists its partitions until it polls, but owns none.
func (a *assignment) use(f func(handle *kafka.Consumer, owned []kafka.TopicPartition)) (ok bool) {
	a.handleMu.RLock()
	defer a.handleMu.RUnlock()
	if a.handle == nil || a.handle.IsClosed() {
		return false
	}
	owned, err := a.handle.Assignment()
	if err == nil && len(owned) > 0 && !a.handle.AssignmentLost() {
		f(a.handle, owned)
	}
	return err == nil
}

func startsAtCommit(p kafka.TopicPartition) bool {
	return p.Offset == kafka.OffsetStored || p.Offset == kafka.OffsetInvalid
}

func (a *assignment) claims(claims []fetch.Claim) ([]fetch.Claim, bool) {
	complete := a.use(func(handle *kafka.Consumer, owned []kafka.TopicPartition) {
		positions, err := handle.Position(owned)
		a.mu.Lock()
		defer a.mu.Unlock()
		for i, p := range owned {
			claim := fetch.Claim{TopicPartition: nameOf(p), Paused: a.paused[nameOf(p)], Reset: a.reset}
			if err == nil && !a.eventsChannel {
				a.describe(&claim, handle, p, positions[i].Offset)
			}
			claims = append(claims, claim)
		}
	})
	return claims, complete
}

func (a *assignment) describe(claim *fetch.Claim, handle *kafka.Consumer, assigned kafka.TopicPartition, position kafka.Offset) {
	claim.Origin = a.position(assigned.Offset)
	if startsAtCommit(assigned) {
		origin, known := a.origins[claim.TopicPartition]
		claim.Origin, claim.CommitIsOld = origin, true
		if _, isCommit := origin.Value(); known && a.usesGroup() {
			claim.LastCommit, claim.NoCommit = origin, !isCommit
		}
	}
	// The client shows a seek only once it has handed over a record.
	if old, sought := a.leftBehind[claim.TopicPartition]; !sought || position != old {
		claim.Position = fetch.At(int64(position))
	}
	// Under read_committed the end is the last stable offset, which the client does not show.
	if !a.readCommitted {
		if _, high, err := handle.GetWatermarkOffsets(claim.Topic, claim.Partition); err == nil {
			claim.End = fetch.At(high)
		}
	}
}

// sought notes a seek, and returns the new position.
func (a *assignment) sought(to kafka.TopicPartition) fetch.Offset {
	a.use(func(handle *kafka.Consumer, _ []kafka.TopicPartition) {
		if positions, err := handle.Position([]kafka.TopicPartition{to}); err == nil {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.leftBehind[nameOf(to)] = positions[0].Offset
		}
	})
	return a.position(to.Offset)
}

// setPaused notes a pause or resume, unless it failed with err. As in the
// client, a pause outlasts a rebalance.
func (a *assignment) setPaused(partitions []kafka.TopicPartition, paused bool, err error) error {
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range partitions {
		delete(a.paused, nameOf(p))
		if paused {
			a.paused[nameOf(p)] = true
		}
	}
	return nil
}

func (a *assignment) forget(partitions []fetch.TopicPartition) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.restarts++
	a.hurry = true
	for _, tp := range partitions {
		delete(a.origins, tp)
		delete(a.leftBehind, tp)
	}
}
