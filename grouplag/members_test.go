package grouplag

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestStableGroupsAreDescribedEverySixthRoundAProtocolAtATime(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		for _, protocol := range protocols {
			s.addGroup(string(protocol)).join(2).protocol = protocol
		}
		s.addGroup("empty")
		s.watch()
		s.change(func() { s.groups["classic"].members = 3 })
		s.rounds(7)
		assert.Equal(t, []string{
			"0s Describe 1 classic consumer share streams", "5s Describe 1 consumer", "10s Describe 1 share", "15s Describe 1 streams",
			"30s Describe 1 classic", "35s Describe 1 consumer",
		}, s.asked("Describe"))
		assert.Equal(t, series{"classic": 3, "consumer": 2, "share": 2, "streams": 2, "empty": 0}, s.members())
	})
}

func TestMembersFollowAChangeOfStateAtOnce(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app := s.addGroup("app")
		s.watch()
		s.upset("Describe", takes(time.Second))
		s.change(func() { app.join(2) })
		s.rounds(1)
		assert.Equal(t, series{"app Stable": 1}, s.read(semconv.GroupInState))
		assert.Empty(t, s.members(), "0 is no longer true")
		s.until(6 * time.Second)
		assert.Equal(t, series{"app": 2}, s.members())

		s.change(func() { app.join(3).state = semconv.StatePreparingRebalance })
		s.rounds(1)
		assert.Equal(t, series{"app": 2}, s.members(), "until the answer comes")
		s.until(11 * time.Second)
		assert.Equal(t, series{"app": 3}, s.members())

		s.change(app.leave)
		s.rounds(1)
		assert.Equal(t, series{"app Empty": 1}, s.read(semconv.GroupInState))
		assert.Equal(t, series{"app": 0}, s.members())
		assert.Equal(t, []string{"5s Describe 1 app", "10s Describe 1 app"}, s.asked("Describe"))
	})
}

func TestAFailedDescriptionLeavesMembersUnknownUntilTheNextTurn(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors("describe groups at broker 1", "refused")
		app, _ := s.addApp()
		app.join(2)
		s.watch()
		s.upset("Describe", fails(errRefused))
		s.change(func() { app.state = semconv.StatePreparingRebalance })
		s.rounds(1)
		assert.Empty(t, s.members())
		assert.Equal(t, series{"app orders/0": 40}, s.lags())

		s.mend()
		s.rounds(5)
		assert.Equal(t, series{"app": 2}, s.members())
		assert.Equal(t, []string{"0s Describe 1 app", "5s Describe 1 app", "30s Describe 1 app"}, s.asked("Describe"))
	})
}

func TestAGroupThatEmptiesDuringASlowDescription(t *testing.T) {
	for name, trouble := range map[string]trouble{"it is answered": takes(time.Second), "it fails": hangs} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(t *testing.T, s *scene) {
				s.expectErrors("deadline")
				s.addTopic("orders", 1)
				app := s.addGroup("app").join(2, "orders")
				s.upset("Describe", trouble)
				s.start(otelkafka.WithRefreshInterval(brief))
				s.until(0)
				s.change(app.leave)
				s.until(5 * time.Second)
				assert.Equal(t, series{"app Empty": 1}, s.read(semconv.GroupInState))
				assert.Equal(t, series{"app": 0}, s.members())
				assert.Empty(t, s.unknown(), "it reads nothing")
			})
		})
	}
}

func TestAGroupThatMayNotBeDescribedStillHasItsLag(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors(`the right Describe on group "app"`)
		app, _ := s.addApp()
		app.join(2)
		s.upset("Describe", fails(&lookup.Denial{Right: lookup.Describe, Groups: []string{"app"}, Err: errRefused}))
		s.start()
		s.rounds(18)
		assert.Equal(t, []string{"0s Describe 1 app", "30s Describe 1 app", "1m0s Describe 1 app"}, s.asked("Describe"), "the next wait is 80 s")
		assert.Equal(t, series{"app orders/0": 40}, s.lags())
		assert.Equal(t, series{"broker 1": 0}, s.ages())
	})
}

func TestABrokerTooOldToListStates(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.source.List = func(ctx context.Context, broker int32) ([]Group, error) {
			listed, err := s.list(ctx, broker)
			return each(listed, func(g Group) Group { return Group{ID: g.ID} }), err
		}
		app := s.addGroup("app")
		s.addGroup("silent").join(1).state = ""
		s.watch()
		s.rounds(1)
		assert.Equal(t, series{"app Empty": 1}, s.read(semconv.GroupInState))
		assert.Equal(t, series{"app": 0, "silent": 1}, s.members())

		s.change(func() { app.join(2) })
		s.rounds(6)
		assert.Equal(t, series{"app Stable": 1}, s.read(semconv.GroupInState))
		assert.Equal(t, series{"app": 2, "silent": 1}, s.members())
		assert.Equal(t, []string{"0s Describe 1 app silent", "30s Describe 1 app silent"}, s.asked("Describe"))
	})
}

func TestTheListedStateWinsOverTheDescribedOne(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.source.Describe = func(context.Context, int32, []Group) ([]Description, error) {
			return []Description{{Group: "stranger", Members: 1}, {Group: "app", Members: 2, State: semconv.StateReconciling}}, nil
		}
		s.addGroup("app").join(2)
		s.watch()
		assert.Equal(t, series{"app Stable": 1}, s.read(semconv.GroupInState))
		assert.Equal(t, series{"app": 2}, s.members())
	})
}

func TestATopicThatMembersReadWithoutACommit(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1, 1)
		s.addTopic("users", 1, 1, 1)
		app := s.addGroup("app").join(2, "orders", "orders")
		s.watch()
		assert.Equal(t, series{"app orders": 2}, s.unknown())
		assert.Empty(t, s.lags())

		after := func(state semconv.GroupState, members int, reads ...string) series {
			s.change(func() { app.join(members, reads...).state = state })
			s.rounds(1)
			return s.unknown()
		}
		assert.Equal(t, series{"app orders": 2}, after(semconv.StatePreparingRebalance, 2), "a rebalance hides the assignments")
		assert.Equal(t, series{"app users": 3}, after(semconv.StateStable, 2, "users"))
		assert.Empty(t, after(semconv.StatePreparingRebalance, 0))
		assert.Equal(t, series{"app users": 3}, after(semconv.StateStable, 2, "users"))
		assert.Empty(t, after(semconv.StateEmpty, 0))
	})
}
