package otelkgo

import (
	"maps"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// phase is where a client stands with its group, as far as hooks and callbacks show.
type phase uint8

const (
	member     phase = iota // or nothing says otherwise, as with KIP-848 or without hooks
	joining                 // a classic join is in flight
	unassigned              // SyncGroup gave no assignment: a refusal, or a leader that left the member out
	losing                  // the lost callback runs; the client's maps keep the partitions until it returns
	outside                 // it has lost its partitions, and may join again
	left                    // for good
)

// event is a sign of what the client's group session is doing.
type event uint8

const (
	joinSent      event = iota
	synced              // SyncGroup gave an assignment
	syncedEmpty         // it gave none
	sessionRuns         // a classic Heartbeat was sent
	epochHeld           // a KIP-848 heartbeat has left the client with a member epoch
	leaveAnswered       // it may have been an admin request about another member
	lostBegan
	lostEnded
	sessionFailed
	leaveCalled
)

// actions are what a transition does besides changing the phase.
type actions uint8

const (
	doubtAnswer       actions = 1 << iota // the coordinator must be asked again
	dropAnswer                            // and the partitions that it gave are no longer owned
	dropAnswerIfEager                     // an eager member gives up all its partitions before it joins

	// These are for the caller, who has the rebalance tracker.
	beginRebalance
	endRebalance
	failRebalance
	abandonRebalance
)

// transition is what an event does in some phases.
type transition struct {
	on      event
	from    []phase
	to      phase
	actions actions
}

// running are the phases in which the session's goroutine can send a request.
var running = []phase{member, joining, unassigned, outside}

// transitions is the whole state machine. The first row that fits applies, and
// an event that no row has changes nothing.
var transitions = []transition{
	// Hooks do not show error codes, so only what the client does next tells
	// whether it took a SyncGroup without an assignment for a failure.
	{joinSent, []phase{unassigned}, joining, doubtAnswer | failRebalance},
	{sessionRuns, []phase{unassigned}, member, doubtAnswer | endRebalance},

	{joinSent, running, joining, doubtAnswer | dropAnswerIfEager | beginRebalance},
	{synced, running, member, doubtAnswer | endRebalance},
	{syncedEmpty, []phase{joining}, unassigned, 0},
	{epochHeld, []phase{outside}, member, 0},
	{leaveAnswered, running, member, doubtAnswer | abandonRebalance},
	{lostBegan, running, losing, doubtAnswer | dropAnswer},
	{lostEnded, []phase{losing}, outside, 0},
	{sessionFailed, running, outside, doubtAnswer | dropAnswer | failRebalance},
	{leaveCalled, append([]phase{losing}, running...), left, doubtAnswer | dropAnswer | abandonRebalance},
}

const (
	// askGap keeps a request that has to be repeated from being made in a loop.
	askGap = 50 * time.Millisecond

	// longestHeartbeatGap is the longest heartbeat interval that brokers allow by default.
	longestHeartbeatGap = 15 * time.Second
)

// generation is one assignment of one member.
type generation struct {
	member string
	number int32
}

func (g generation) joined() bool { return g.member != "" && g.number > 0 }

// view is what the client itself says at one moment.
type view struct {
	generation
	closed bool
	hooked bool // hooks have told of every event
}

// assignment is the coordinator's answer about one member.
type assignment struct {
	origins consumer.Offsets // nil while the group rebalances
	final   bool             // it holds for the whole generation
}

// membership is what is known of a client's place in its group. It has no lock
// or clock, and does not touch the client: [groupConsumer] does that.
type membership struct {
	eager bool // a classic join begins by giving up every partition

	// Events change these.
	phase     phase
	classic   bool   // a JoinGroup has been seen, whatever the client was configured for
	changes   uint64 // counts the signs that an answer in flight is outdated
	callbacks int    // now running

	// KIP-848 leaves a group with a heartbeat like any other, and then is silent.
	heartbeatAt  time.Time
	heartbeatGap time.Duration

	// The coordinator's last answer sets these, and events take from them.
	answer   assignment
	answered generation                    // zero if the answer is in doubt
	inMaps   map[fetch.TopicPartition]bool // those since seen in the client's maps
	askedAt  time.Time
	denied   bool // it would not answer

	added added
}

// apply takes an event, and reports whether it fitted the phase.
func (m *membership) apply(e event) (_ actions, changed bool) {
	for _, t := range transitions {
		if t.on != e || !slices.Contains(t.from, m.phase) {
			continue
		}
		m.phase, m.classic = t.to, m.classic || e == joinSent
		if t.actions&doubtAnswer != 0 {
			m.doubt()
		}
		if t.actions&dropAnswer != 0 || t.actions&dropAnswerIfEager != 0 && m.eager {
			m.answer.origins = nil
			clear(m.added)
		}
		return t.actions, true
	}
	return 0, false
}

func (m *membership) doubt() {
	m.answered = generation{}
	m.changes++
}

// noteHeartbeat takes a KIP-848 heartbeat, and reports whether to ask the coordinator again.
func (m *membership) noteHeartbeat(current generation, now time.Time) bool {
	if !m.heartbeatAt.IsZero() {
		m.heartbeatGap = max(m.heartbeatGap, min(now.Sub(m.heartbeatAt), longestHeartbeatGap))
	}
	m.heartbeatAt = now
	if current.joined() {
		m.apply(epochHeld)
	}
	return m.answered != current || !m.answer.final
}

// reliablePhase goes by the client's own word where events say nothing, or may have been missed.
func (m *membership) reliablePhase(v view) phase {
	switch {
	case m.phase == left || m.phase == losing || m.phase != member && v.hooked:
		return m.phase
	case !v.joined() || v.closed:
		return outside
	default:
		return member
	}
}

// addUnmapped appends the partitions that only the coordinator has told of, and
// reports whether the claims are then all that the client owns.
func (m *membership) addUnmapped(claims []fetch.Claim, v view, inMaps func(fetch.TopicPartition) bool) (_ []fetch.Claim, complete bool) {
	now := m.reliablePhase(v)
	if now == losing || now == outside || now == left {
		return claims, true
	}
	if m.denied && m.answered != v.generation {
		claims, complete = m.added.addTo(claims, v.generation, inMaps)
		return claims, complete && m.callbacks == 0 // The client fetches commits after the assigned callback.
	}
	maps.DeleteFunc(m.added, func(tp fetch.TopicPartition, _ addition) bool { return inMaps(tp) })
	from := len(claims)
	for tp, origin := range m.answer.origins {
		switch {
		case inMaps(tp):
			m.inMaps[tp] = true
		case m.inMaps[tp]:
			// The client has given it up, so the answer is old.
			delete(m.answer.origins, tp)
			m.doubt()
		default:
			if origin == fetch.Latest() && (m.callbacks > 0 || !v.hooked) {
				origin = fetch.Offset{} // When the client looks for the end is not known.
			}
			claims = append(claims, fetch.Claim{TopicPartition: tp, Origin: origin})
		}
	}
	for i := from; i < len(claims); i++ {
		claims[i].InDoubt = m.answered != v.generation
	}
	return claims, now != member || m.answered == v.generation
}

// wantsAnswer is true once per generation and never during a join, unless the
// assignment can change with no sign that we would see.
func (m *membership) wantsAnswer(v view, now time.Time) bool {
	silent := m.heartbeatGap > 0 && now.Sub(m.heartbeatAt) > 2*m.heartbeatGap+time.Second
	mayBeOutdated := !m.answer.final || !v.hooked || silent && len(m.answer.origins) > 0
	return m.reliablePhase(v) == member && (m.answered != v.generation || mayBeOutdated && now.Sub(m.askedAt) > askGap)
}

// takeAnswer applies an answer that was asked for in a generation, after that
// many changes. It reports whether the claims are now different.
func (m *membership) takeAnswer(answer assignment, asked generation, changes uint64) (changed bool) {
	if m.changes != changes {
		return false
	}
	if answer.origins == nil {
		m.answered = generation{}
		return false
	}
	changed = m.answered != asked || !maps.Equal(m.answer.origins, answer.origins)
	m.added.keepOnly(answer, asked)
	m.answer, m.answered, m.inMaps = answer, asked, map[fetch.TopicPartition]bool{}
	return changed
}
