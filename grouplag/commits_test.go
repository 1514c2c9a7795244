package grouplag

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestEachProtocolsLag(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1, 1)
		for _, protocol := range protocols {
			s.addGroup(string(protocol), TopicCommits{"orders", []Commit{{0, 60, 7}, {1, 90, -1}}}).join(1).protocol = protocol
		}
		s.watch()
		assert.Equal(t, series{
			"classic orders/0": 40, "classic orders/1": 10, "consumer orders/0": 40, "consumer orders/1": 10,
			"share orders/0": 7, "streams orders/0": 40, "streams orders/1": 10,
		}, s.lags())
		assert.Equal(t, series{"classic orders": 0, "consumer orders": 0, "share orders": 1, "streams orders": 0}, s.unknown())
	})
}

func TestCommitsThatComeAndGoInAnyOrder(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1, 1, 1, 1)
		app := s.addGroup("app").join(1, "orders")
		s.watch()
		after := func(commits ...Commit) series {
			s.asked()
			s.change(func() { app.commit(TopicCommits{"orders", commits}) })
			s.rounds(1)
			return s.lags()
		}
		at := func(partition int32, offset int64) Commit { return Commit{Partition: partition, Offset: offset} }
		assert.Equal(t, series{"app orders/1": 40, "app orders/3": 100}, after(at(3, 0), at(1, 60)))
		assert.Equal(t, series{"app orders/0": 50, "app orders/1": 30, "app orders/3": 10}, after(at(3, 90), at(0, 50), at(1, 70)))
		assert.Equal(t, series{"app orders/3": 10}, after(at(1, -1), at(3, 90)))
		assert.Equal(t, []string{"15s Bounds 1 orders/0 orders/1 orders/2 orders/3"}, s.asked("Bounds"), "also those without a commit")
		assert.Equal(t, series{"app orders": 3}, s.unknown())
		assert.Equal(t, series{"app orders/1": 20, "app orders/3": 10}, after(at(1, 80), at(3, 90), at(-1, 5)), "no partition is negative")
	})
}

func TestCommitsThatAreDeleted(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1)
		s.addTopic("users", 1)
		app := s.addGroup("app", on("orders", 60), on("users", 80)).join(1, "orders")
		audit := s.addGroup("audit", on("orders", 70))
		s.watch()
		s.change(func() { app.commit() })
		s.skip(1)
		assert.Equal(t, series{"audit orders/0": 30}, s.lags())
		assert.Equal(t, series{"app orders": 1, "audit orders": 0}, s.unknown(), "app still reads orders")

		s.skip(1) // Metadata shows that no right hides users.
		s.change(func() { audit.commit(on("orders", 75)) })
		s.rounds(1)
		assert.Equal(t, series{"audit orders/0": 25}, s.lags())
		assert.Equal(t, []string{"15s Metadata orders", "15s Bounds 1 orders/0"}, s.asked("Metadata", "Bounds"))
	})
}

func TestATopicIsWatchedUntilItsLastGroupLeavesIt(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app, orders := s.addApp()
		audit := s.addGroup("audit", on("orders", 70))
		s.watch()
		s.change(func() {
			app.commit()
			orders.logs[0].write(5, 0)
		})
		s.skip(1)
		assert.Equal(t, series{"audit orders/0": 35}, s.lags())

		s.change(func() { audit.commit() })
		s.skip(2)
		s.rounds(1)
		assert.Equal(t, []string{"20s Metadata"}, s.asked("Metadata", "Bounds"))
	})
}

func TestALateAnswerOfTheFormerCoordinatorIsIgnored(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.brokers = []int32{1, 2}
		app, _ := s.addApp()
		s.watch(otelkafka.WithRefreshInterval(brief))
		s.upset("Commits 1", takes(time.Second+brief/4))
		s.until(brief)
		s.change(func() {
			app.coordinator = 2
			app.commit(on("orders", 90))
		})
		s.until(time.Second + brief + brief/4)
		assert.Equal(t, series{"broker 1": 0.025, "broker 2": 0.025}, s.ages())
		assert.Equal(t, series{"app orders/0": 10}, s.lags())
	})
}

func TestCommitsThatFailFromTheStartMakeTheirBrokerStale(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors("refused")
		s.addTwoBrokers()
		s.upset("Commits 1", fails(errRefused))
		s.start()
		s.rounds(10)
		assert.Equal(t, series{"audit users/0": 20}, s.lags())
		assert.Equal(t, series{"broker 1": 50, "broker 2": 0}, s.ages())
	})
}

func deniesGroups(ids ...string) trouble {
	return fails(&lookup.Denial{Right: lookup.Describe, Groups: ids, Err: errRefused})
}

func TestAGroupDeniedFromTheStartMakesNoBrokerLookStale(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		reported := s.expectErrors(`the right Describe on group "app"`)
		s.addApp()
		s.upset("Commits", deniesGroups("app", "stranger"))
		s.start()
		s.rounds(10)
		assert.Equal(t, []string{"0s Commits 1 app", "10s Commits 1 app", "35s Commits 1 app"}, s.asked("Commits"))
		assert.Equal(t, series{"broker 1": 0}, s.ages())
		assert.Equal(t, series{"app Empty": 1}, s.read(semconv.GroupInState))
		assert.Len(t, reported.Containing(), 1)

		s.mend()
		s.addGroup("audit", on("orders", 70))
		s.rounds(1)
		assert.Equal(t, []string{"55s Commits 1 audit"}, s.asked("Commits"))
		s.until(2 * time.Minute)
		assert.Equal(t, series{"app orders/0": 40, "audit orders/0": 30}, s.lags())
	})
}

func TestADeniedGroupThatGoesAndComesBack(t *testing.T) {
	for name, away := range map[string]time.Duration{"at once": 1, "after it is forgotten": movingRounds} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(t *testing.T, s *scene) {
				s.expectErrors(`the right Describe on group "app"`)
				app, _ := s.addApp()
				s.upset("Commits", deniesGroups("app"))
				s.start()
				s.until(2 * time.Minute) // It has just been denied for the fourth time, and so for over 5 minutes.
				s.change(func() { app.coordinator = noBroker })
				s.skip(away)
				assert.Empty(t, s.read(semconv.GroupInState))

				s.change(func() { app.coordinator = 1 })
				s.rounds(10)
				assert.Empty(t, s.asked("Commits"))
				assert.Equal(t, series{"broker 1": 0}, s.ages())
				assert.Equal(t, series{"app Empty": 1}, s.read(semconv.GroupInState))
			})
		})
	}
}

func TestAGroupDeniedLaterGoesStale(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors(`the right Describe on group "app"`)
		s.addTwoBrokers()
		s.watch()
		s.upset("Commits 1", deniesGroups("app"))
		s.rounds(10)
		assert.Equal(t, series{"app orders/0": 40, "audit users/0": 20}, s.lags())
		assert.Equal(t, series{"broker 1": 50, "broker 2": 0}, s.ages())
	})
}
