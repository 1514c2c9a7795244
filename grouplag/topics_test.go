package grouplag

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestACommitOnANewPartitionHasItsLagInTheSameRound(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app, orders := s.addApp()
		s.watch()
		s.asked()
		added := newLog(1)
		// Between the round's Metadata and its commits.
		s.upset("List", func(context.Context) error {
			s.change(func() {
				orders.logs = append(orders.logs, added)
				app.commit(on("orders", end, 90))
			})
			return nil
		})
		s.rounds(1)
		assert.Equal(t, series{"app orders/0": 0, "app orders/1": 10}, s.lags())
		assert.Equal(t, series{"app orders": 23*3600 - 5}, s.read(semconv.GroupLeadTime), "by the settings that are known")
		assert.Equal(t, []string{"5s Metadata orders", "5s Metadata orders"}, s.asked("Metadata", "Configs"))
	})
}

func TestAPartitionThatLosesItsLeaderAndGetsAnother(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.brokers = []int32{0, 1, 2}
		log := s.addTopic("orders", 2).logs[0]
		s.addGroup("app", on("orders", 60))
		s.watch()
		s.asked()
		s.change(func() { log.leader = -1 })
		s.rounds(1)
		assert.Equal(t, series{"broker 0": 0, "broker 1": 0, "broker 2": 5}, s.ages(), "the silence is the last leader's")
		assert.Equal(t, series{"app orders/0": 40}, s.lags())
		assert.Equal(t, []string{"5s Metadata orders"}, s.asked("Metadata", "Bounds"))

		s.change(func() { log.leader = 0 })
		s.rounds(1)
		assert.Equal(t, series{"broker 0": 0, "broker 1": 0, "broker 2": 0}, s.ages())
		assert.Equal(t, []string{"10s Bounds 0 orders/0"}, s.asked("Bounds"))
	})
}

func TestTopicsThatTheClusterHasYetToDescribe(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors("refused")
		s.watch()
		s.upset("Metadata", fails(errRefused))
		app, _ := s.addApp()
		s.change(func() { app.join(1, "orders", "users") })
		s.rounds(1)
		assert.Equal(t, series{"app orders": 1}, s.unknown(), "only the commit shows that a partition exists")
		assert.Equal(t, series{"broker 1": 0}, s.ages())
		s.rounds(2)
		assert.Equal(t, series{"": 10, "broker 1": 0}, s.ages(), "no broker is to blame")
	})
}

func TestACommitBeyondTheLastPartition(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app, _ := s.addApp()
		app.commit(on("orders", 60, 90))
		s.watch()
		s.skip(2)
		s.rounds(1)
		assert.Equal(t, []string{"15s Bounds 1 orders/0"}, s.asked("Bounds"))
		assert.Equal(t, series{"app orders/0": 40}, s.lags())
		assert.Equal(t, series{"app orders": 0}, s.unknown())
		assert.Equal(t, series{"broker 1": 0}, s.ages())
	})
}

func TestMetadataThatSaysNothingOfUse(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.source.Metadata = func(ctx context.Context, topics []string) (Metadata, error) {
			if m, err := s.metadata(ctx, topics); err == nil {
				return m, nil
			}
			return Metadata{Topics: []Topic{{Name: "orders"}, {Name: "stranger", Leaders: map[int32]int32{0: 1}}}}, nil
		}
		s.addApp()
		s.watch()
		s.asked()
		s.upset("Metadata", fails(errRefused))
		s.rounds(1)
		assert.Equal(t, []string{"5s Metadata orders", "5s Bounds 1 orders/0"}, s.asked("Metadata", "Bounds"))
	})
}

func TestTopicsThatWereNeverMade(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addGroup("app", on("orders", 60)).join(1, "orders", "users")
		s.watch()
		s.skip(2)
		s.rounds(1)
		assert.Equal(t, []string{"15s List 1", "15s Metadata orders users", "15s Commits 1 app"}, s.asked())
		assert.Empty(t, s.unknown())
		assert.Equal(t, series{"broker 1": 0}, s.ages())
	})
}

func TestATopicThatIsDeletedAndMadeAgain(t *testing.T) {
	for name, ids := range map[string][2][16]byte{"with ids": {{1}, {2}}, "without ids": {}} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(t *testing.T, s *scene) {
				_, orders := s.addApp()
				orders.id = ids[0]
				s.watch()
				s.change(func() { clear(s.topics) })
				s.skip(5)
				s.rounds(1)
				assert.Equal(t, []string{"30s List 1", "30s Metadata orders", "30s Commits 1 app"}, s.asked())
				assert.Empty(t, s.lags())
				assert.Empty(t, s.unknown())
				assert.Equal(t, series{"broker 1": 0}, s.ages())

				// The commit comes before the news of the topic, and must not be dropped as the old topic's.
				s.upset("Metadata", takes(time.Millisecond))
				orders = s.addTopic("orders", 1)
				s.change(func() { orders.id, orders.config.RetentionTime = ids[1], 3*time.Hour })
				s.until(36 * time.Second)
				assert.Equal(t, series{"app orders": 0}, s.read(semconv.GroupStalledTime))
				assert.Equal(t, series{"app orders": 2*3600 - 6}, s.read(semconv.GroupLeadTime))
			})
		})
	}
}

func TestOnlyAnotherIDMeansAnotherTopic(t *testing.T) {
	for name, test := range map[string]struct {
		ids     [3]byte // in each round, with 0 for none
		stalled float64
		configs []string
	}{
		"the same":            {[3]byte{1, 1, 1}, 10, nil},
		"learnt late":         {[3]byte{0, 1, 1}, 10, nil},
		"left out once":       {[3]byte{1, 0, 1}, 10, nil},
		"another":             {[3]byte{1, 2, 2}, 5, []string{"5s Configs orders"}},
		"another after a gap": {[3]byte{1, 0, 2}, 0, []string{"10s Configs orders"}},
	} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(t *testing.T, s *scene) {
				_, orders := s.addApp()
				orders.id[0] = test.ids[0]
				s.watch()
				s.asked()
				for _, id := range test.ids[1:] {
					s.change(func() { orders.id[0] = id })
					s.rounds(1)
				}
				assert.Equal(t, series{"app orders": test.stalled}, s.read(semconv.GroupStalledTime))
				assert.Equal(t, test.configs, s.asked("Configs"))
			})
		})
	}
}

func TestRetentionIsReadEveryFiveMinutes(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		_, orders := s.addApp()
		s.watch()
		s.change(func() { orders.config.RetentionTime = 2 * time.Hour })
		s.rounds(60)
		assert.Equal(t, []string{"0s Configs orders", "5m0s Configs orders"}, s.asked("Configs"))
		assert.Equal(t, series{"app orders": 55 * 60}, s.read(semconv.GroupLeadTime))
	})
}

func TestATopicWhoseSettingsAreDenied(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors(`the right DescribeConfigs on topic "orders"`)
		s.addApp()
		s.upset("Configs", deniesTopic(lookup.DescribeConfigs, "orders"))
		s.start()
		s.rounds(20)
		assert.Equal(t, []string{"0s Configs orders", "10s Configs orders", "35s Configs orders"}, s.asked("Configs"))
		assert.Equal(t, series{"app orders": 3700}, s.read(semconv.GroupLagTime))
		assert.Empty(t, s.read(semconv.GroupLeadTime))
	})
}

func TestATopicThatMayNotBeDescribedIsLeftOutOfRequests(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors(`the right Describe on topic "users"`)
		app, _ := s.addApp()
		s.addTopic("users", 1, 1)
		app.join(1).commit(on("orders", 60), on("users", 80))
		s.watch()
		s.upset("Bounds", deniesTopic(lookup.Describe, "users"))
		s.skip(3) // It is denied twice, and so for 20 s.
		s.mend()
		s.change(func() { app.commit(on("orders", 60), on("users", 80, 90)) })
		s.rounds(1)
		assert.Equal(t, []string{"20s Metadata orders", "20s Bounds 1 orders/0"}, s.asked("Metadata", "Bounds"))
	})
}
