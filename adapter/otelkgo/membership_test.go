package otelkgo

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

const forTheTracker = beginRebalance | endRebalance | failRebalance | abandonRebalance

func TestMembershipFollowsTheSession(t *testing.T) {
	for name, c := range map[string]struct {
		events []event
		phase  phase
		told   []actions
	}{
		"a join":                       {[]event{joinSent, synced, sessionRuns}, member, []actions{beginRebalance, endRebalance}},
		"a refused sync":               {[]event{joinSent, syncedEmpty, joinSent}, joining, []actions{beginRebalance, failRebalance}},
		"a member that is left out":    {[]event{joinSent, syncedEmpty, sessionRuns}, member, []actions{beginRebalance, endRebalance}},
		"a failed join":                {[]event{joinSent, sessionFailed}, outside, []actions{beginRebalance, failRebalance}},
		"a lost callback that runs":    {[]event{lostBegan, epochHeld, joinSent}, losing, nil},
		"a KIP-848 member comes back":  {[]event{lostBegan, lostEnded, epochHeld}, member, nil},
		"leaving during a join":        {[]event{joinSent, leaveCalled}, left, []actions{beginRebalance, abandonRebalance}},
		"nothing undoes leaving":       {[]event{leaveCalled, synced, joinSent, lostEnded}, left, []actions{abandonRebalance}},
		"leaving through the embedded": {[]event{joinSent, leaveAnswered}, member, []actions{beginRebalance, abandonRebalance}},
	} {
		t.Run(name, func(t *testing.T) {
			var m membership
			var told []actions
			for _, e := range c.events {
				if todo, _ := m.apply(e); todo&forTheTracker != 0 {
					told = append(told, todo&forTheTracker)
				}
			}
			assert.Equal(t, c.phase, m.phase)
			assert.Equal(t, c.told, told)
		})
	}
}

func TestWhatAJoinDoesToTheCoordinatorsAnswer(t *testing.T) {
	tp, joined := fetch.TopicPartition{Topic: "t"}, view{generation: generation{"m", 1}, hooked: true}
	answer := func() assignment { return assignment{origins: consumer.Offsets{tp: fetch.At(4)}, final: true} }
	claims := func(m *membership) []fetch.Claim {
		list, _ := m.addUnmapped(nil, joined, func(fetch.TopicPartition) bool { return false })
		return list
	}
	for eager, want := range map[bool][]fetch.Claim{true: nil, false: {{TopicPartition: tp, Origin: fetch.At(4), InDoubt: true}}} {
		m := membership{eager: eager}
		assert.True(t, m.takeAnswer(answer(), joined.generation, m.changes))
		assert.Equal(t, []fetch.Claim{{TopicPartition: tp, Origin: fetch.At(4)}}, claims(&m))

		asked := m.changes
		m.apply(joinSent)
		assert.False(t, m.takeAnswer(answer(), joined.generation, asked), "it was asked for before the join")
		assert.Equal(t, want, claims(&m), "eager: %v", eager)
	}
}
