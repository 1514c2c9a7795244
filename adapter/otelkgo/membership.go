package otelkgo

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/rebalance"
)

// phase is where a client stands with its group, as far as hooks show.
type phase uint8

const (
	member  phase = iota
	joining       // a classic join is in flight
	outside       // it has lost its partitions, and may join again
	left          // for good
)

const (
	// askGap keeps a question that has to be repeated from being asked in a loop.
	askGap = 50 * time.Millisecond

	// longestGap is the longest heartbeat interval that brokers allow by default.
	longestGap = 15 * time.Second
)

// generation is one assignment of one member.
type generation struct {
	member string
	number int32
}

func generationOf(cl *kgo.Client) generation {
	id, number := cl.GroupMetadata()
	return generation{id, number}
}

func (g generation) joined() bool { return g.member != "" && g.number > 0 }

// membership finds a group consumer's partitions. The client's offset maps
// list those that were polled or committed. Only the coordinator knows the rest.
type membership struct {
	client   *kgo.Client
	observer *observer
	group    string
	eager    bool
	adjusted bool         // the application picks its own offsets on assignment
	start    fetch.Offset // where a partition with no commit begins

	// losing says that the lost callback is running. The client's maps keep
	// the partitions until it returns.
	losing atomic.Bool

	mu        sync.Mutex
	phase     phase
	changes   uint64 // counts the signs that an answer in flight is outdated
	callbacks int    // now running

	// KIP-848 leaves a group with a heartbeat like any other, and then is silent.
	heardAt      time.Time
	heartbeatGap time.Duration

	// The coordinator's last answer.
	origins  consumer.Offsets
	mapped   map[fetch.TopicPartition]bool // since seen in the client's maps
	answered generation                    // zero if the answer is in doubt
	settled  bool                          // the answer holds for the whole generation
	askedAt  time.Time
}

func newMembership(cl *kgo.Client, o *observer, group string) *membership {
	type adjustFn = func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error)
	return &membership{
		client: cl, observer: o, group: group,
		eager: !option[bool](cl, kgo.ServerSideBalancer) &&
			!slices.ContainsFunc(option[[]kgo.GroupBalancer](cl, kgo.Balancers), kgo.GroupBalancer.IsCooperative),
		adjusted: option[adjustFn](cl, kgo.AdjustFetchOffsetsFn) != nil,
		start:    startOf(option[kgo.Offset](cl, kgo.ConsumeStartOffset)),
		mapped:   map[fetch.TopicPartition]bool{},
	}
}

// startOf converts an offset that the client starts at. One that is relative
// or a time is unknown until the first record.
func startOf(offset kgo.Offset) fetch.Offset {
	if offset != offset.Relative(0) {
		return fetch.Offset{}
	}
	return consumer.Bounded(offset.EpochOffset().Offset)
}

func (m *membership) enter(now phase) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.phase == left {
		return
	}
	if now == outside || now == left || now == joining && m.eager {
		m.origins = nil
	}
	m.phase, m.answered = now, generation{}
	m.changes++
}

// callback notes a running callback, and returns what to call when it ends.
func (m *membership) callback(kind rebalance.Callback) (end func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.callbacks++
	if kind == rebalance.Lost {
		m.losing.Store(true)
		m.origins, m.answered = nil, generation{}
		m.changes++
	}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.callbacks--
		m.losing.Store(false)
	}
}

// heartbeat notes a KIP-848 heartbeat, and reports whether to ask again.
func (m *membership) heartbeat() bool {
	current := generationOf(m.client)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.heardAt.IsZero() {
		m.heartbeatGap = max(m.heartbeatGap, min(time.Since(m.heardAt), longestGap))
	}
	m.heardAt = time.Now()
	if m.phase == outside && current.joined() {
		m.phase = member
	}
	return m.answered != current || !m.settled
}

// stage is the phase that can be relied on. The caller holds the lock.
func (m *membership) stage(current generation) phase {
	switch {
	case m.phase == left || m.phase != member && m.observer.hooked.Load():
		return m.phase
	case !current.joined() || m.client.Context().Err() != nil:
		return outside
	default:
		return member
	}
}

func (m *membership) claims(claims []fetch.Claim) ([]fetch.Claim, bool) {
	if m.losing.Load() {
		return claims, true
	}
	// In this order, a partition that is committed meanwhile is in one of the two.
	uncommitted, committed := m.client.UncommittedOffsets(), m.client.CommittedOffsets()
	for topic, partitions := range uncommitted {
		for partition, position := range partitions {
			claim := claimAt(topic, partition, position)
			if commit, ok := committed[topic][partition]; ok && !m.adjusted {
				claim.Origin = fetch.At(commit.Offset)
			}
			claims = append(claims, claim)
		}
	}
	for topic, partitions := range committed {
		for partition, position := range partitions {
			if _, listed := uncommitted[topic][partition]; !listed {
				claims = append(claims, claimAt(topic, partition, position))
			}
		}
	}
	claims, complete := m.addUnmapped(claims, func(tp fetch.TopicPartition) bool {
		_, polled := uncommitted[tp.Topic][tp.Partition]
		_, resumed := committed[tp.Topic][tp.Partition]
		return polled || resumed
	})
	return claims, complete || m.coversTopics(claims)
}

func claimAt(topic string, partition int32, position kgo.EpochOffset) fetch.Claim {
	return fetch.Claim{
		TopicPartition: fetch.TopicPartition{Topic: topic, Partition: partition},
		Position:       fetch.At(position.Offset),
	}
}

// addUnmapped appends the partitions that only the coordinator has told of.
func (m *membership) addUnmapped(claims []fetch.Claim, inMaps func(fetch.TopicPartition) bool) (_ []fetch.Claim, complete bool) {
	current := generationOf(m.client)
	m.mu.Lock()
	defer m.mu.Unlock()
	stage := m.stage(current)
	if stage == outside || stage == left {
		return claims, true
	}
	from := len(claims)
	for tp, origin := range m.origins {
		switch {
		case inMaps(tp):
			m.mapped[tp] = true
		case m.mapped[tp]:
			// The client has given it up, so the answer is old.
			delete(m.origins, tp)
			m.answered = generation{}
			m.changes++
		default:
			if origin == fetch.Latest() && (m.callbacks > 0 || !m.observer.hooked.Load()) {
				origin = fetch.Offset{} // When the client looks for the end is not known.
			}
			claims = append(claims, fetch.Claim{TopicPartition: tp, Origin: origin})
		}
	}
	for i := from; i < len(claims); i++ {
		claims[i].InDoubt = m.answered != current
	}
	return claims, stage == joining || m.answered == current
}

// coversTopics reports whether claims are every partition that there is to own.
func (m *membership) coversTopics(claims []fetch.Claim) bool {
	total := 0
	for _, topic := range m.client.GetConsumeTopics() {
		total += int(partitionCount(m.client, topic, 0))
	}
	return total > 0 && len(claims) == total
}

// partitionCount counts the partitions in the client's metadata, given a
// number that are known to exist.
func partitionCount(cl *kgo.Client, topic string, known int32) int32 {
	for ; ; known++ {
		if leader, epoch, _ := cl.PartitionLeader(topic, known); leader < 0 && epoch < 0 {
			return known
		}
	}
}

// mayBeOutdated reports whether the answer could have changed with no sign
// that we can see. The caller holds the lock.
func (m *membership) mayBeOutdated() bool {
	silent := m.heartbeatGap > 0 && time.Since(m.heardAt) > 2*m.heartbeatGap+time.Second
	return !m.settled || !m.observer.hooked.Load() || silent && len(m.origins) > 0
}

// discover asks the coordinator, once per generation and not during a join.
func (m *membership) discover(ctx context.Context) (changed bool, err error) {
	current := generationOf(m.client)
	m.mu.Lock()
	changes, fresh := m.changes, m.answered == current
	wanted := m.stage(current) == member && (!fresh || m.mayBeOutdated() && time.Since(m.askedAt) > askGap)
	m.mu.Unlock()
	if !wanted {
		return false, nil
	}

	answer, err := m.ask(ctx, current.member)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.askedAt = time.Now()
	if err != nil || m.changes != changes {
		return false, err
	}
	if answer.origins == nil {
		m.answered = generation{}
		return false, nil
	}
	changed = !fresh || !maps.Equal(m.origins, answer.origins)
	m.origins, m.answered, m.settled = answer.origins, current, answer.settled
	clear(m.mapped)
	return changed, nil
}
