package grouplag

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestTheLeadersAreAskedWhileTheOnlyCoordinatorHangs(t *testing.T) {
	for _, function := range []string{"List 1", "Commits 1"} {
		t.Run(function, func(t *testing.T) {
			inScene(t, func(t *testing.T, s *scene) {
				s.expectErrors("at broker 1", "deadline")
				s.brokers = []int32{1, 2, 3}
				s.addTopic("orders", 1, 2, 3)
				s.addGroup("app", on("orders", 60, 60, 60))
				s.watch()
				s.upset(function, hangs)
				s.until(62 * time.Second)
				assert.Equal(t, series{"broker 1": 62, "broker 2": 2, "broker 3": 2}, s.ages())
			})
		})
	}
}

func TestABrokerThatKnowsLessOfATopicStopsNoClock(t *testing.T) {
	for name, stale := range map[string]func(t *Topic){
		"unknown":          func(t *Topic) { *t = Topic{Name: t.Name, Missing: true} },
		"fewer partitions": func(t *Topic) { delete(t.Leaders, 1) },
	} {
		for ids, id := range map[string]byte{"with ids": 1, "without ids": 0} {
			t.Run(name+", "+ids, func(t *testing.T) {
				inScene(t, func(t *testing.T, s *scene) {
					s.source.Metadata = func(ctx context.Context, topics []string) (Metadata, error) {
						m, err := s.metadata(ctx, topics)
						// Once, and later for four rounds.
						if round := time.Since(s.began) / interval; round == 2 || 5 <= round && round < 9 {
							stale(&m.Topics[0])
						}
						return m, err
					}
					s.addTopic("orders", 1, 1).id[0] = id
					s.addGroup("app", on("orders", end, 60))
					s.watch()
					for round := 1.0; round <= 10; round++ {
						s.rounds(1)
						assert.Equal(t, series{"app orders": 5 * round}, s.read(semconv.GroupStalledTime))
					}
				})
			})
		}
	}
}

func TestATopicThatComesBackWithItsIDKeepsItsStall(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		_, orders := s.addApp()
		orders.id[0] = 1
		s.watch()
		s.change(func() { clear(s.topics) })
		s.rounds(2)
		assert.Empty(t, s.lags())
		s.change(func() { s.topics["orders"] = orders })
		s.rounds(1)
		assert.Equal(t, series{"app orders": 15}, s.read(semconv.GroupStalledTime))
	})
}

func TestATopicThatIsMadeAgainWithFewerPartitions(t *testing.T) {
	for name, ids := range map[string][2]byte{"with ids": {1, 2}, "without ids": {}} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(t *testing.T, s *scene) {
				s.addTopic("orders", 1, 1, 1, 1, 1).id[0] = ids[0]
				s.addGroup("app", on("orders", 90, 90, end, end, 60)) // These outlive the topic.
				s.watch()
				remade := s.addTopic("orders", 1, 1)
				s.change(func() { remade.id[0] = ids[1] })
				s.rounds(3)
				assert.Equal(t, series{"app orders/0": 10, "app orders/1": 10}, s.lags())
				assert.Equal(t, series{"app orders": 20}, s.read(semconv.GroupLagSum))
				assert.Equal(t, series{"app orders": 0}, s.unknown())
				assert.Len(t, s.watcher.partitionsOf("app"), 2)
				assert.Equal(t, series{"broker 1": 0}, s.ages())
			})
		})
	}
}

// hideUsers has Metadata refuse the topic users, as Kafka does without the right Describe, for as long as that is set.
func (s *scene) hideUsers() (hidden *bool) {
	hidden = new(bool)
	s.expectErrors(`the right Describe on topic "users"`)
	s.source.Metadata = func(ctx context.Context, topics []string) (m Metadata, err error) {
		m, err = s.metadata(ctx, topics)
		s.change(func() {
			if i := slices.Index(topics, "users"); i >= 0 && *hidden {
				m.Topics[i], err = Topic{Name: "users"}, &lookup.Denial{Right: lookup.Describe, Topics: []string{"users"}, Err: errRefused}
			}
		})
		return m, err
	}
	return hidden
}

func TestATopicThatARightHidesHasUnknownLag(t *testing.T) {
	t.Run("its members read it", func(t *testing.T) {
		inScene(t, func(t *testing.T, s *scene) {
			*s.hideUsers() = true
			app, _ := s.addApp()
			app.join(1, "orders", "users")
			s.start()
			s.until(0)
			assert.Equal(t, series{"app orders": 0, "app users": 1}, s.unknown())
			s.change(app.leave)
			s.rounds(20)
			assert.Equal(t, series{"app orders": 0, "app users": 1}, s.unknown())
		})
	})
	t.Run("its commits were seen", func(t *testing.T) {
		inScene(t, func(t *testing.T, s *scene) {
			hidden := s.hideUsers()
			app, _ := s.addApp()
			s.addTopic("users", 1, 1)
			app.commit(on("orders", 60), on("users", 80, 80))
			s.watch()
			s.change(func() { *hidden, app.commits = true, app.commits[:1] })
			s.rounds(100)
			assert.Equal(t, series{"app orders": 0, "app users": 2}, s.unknown())
			assert.Equal(t, series{"app orders": 40}, s.read(semconv.GroupLagSum))
			assert.Empty(t, s.read(semconv.GroupRecordsWithoutCommit))
			assert.Equal(t, series{"broker 1": 0}, s.ages())

			s.change(func() { *hidden, app.commits = false, app.commits[:2] })
			s.rounds(1)
			assert.Equal(t, series{"app orders": 40, "app users": 40}, s.read(semconv.GroupLagSum), "at once when the right is back")
		})
	})
	t.Run("Kafka refuses to describe its group", func(t *testing.T) {
		inScene(t, func(t *testing.T, s *scene) {
			s.expectErrors(`the right Describe on group "app"`)
			app, _ := s.addApp()
			app.join(1, "orders").protocol = semconv.ProtocolConsumer
			s.upset("Describe", deniesGroups("app"))
			s.start()
			s.until(0)
			assert.Equal(t, series{"app orders": 0, "app": 1}, s.unknown())
			s.mend()
			s.rounds(2 * describeRounds)
			assert.Equal(t, series{"app orders": 0}, s.unknown())
		})
	})
}

func TestRecordsOnPartitionsWithoutACommit(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		quiet, other := s.addTopic("orders", 1, 1).logs[1], s.addTopic("users", 1).logs[0]
		quiet.start, other.start = end, end
		app := s.addGroup("app", on("orders", end)).join(1, "orders", "users")
		s.addGroup("queue", TopicCommits{"orders", []Commit{{0, end, 0}, {1, end, -1}}}).protocol = semconv.ProtocolShare
		s.watch()
		s.change(app.leave)
		s.rounds(1)
		assert.Equal(t, series{"app orders": 0, "app users": 0}, s.read(semconv.GroupRecordsWithoutCommit))

		s.change(func() {
			quiet.write(3, 0)
			other.write(2, 0)
		})
		s.rounds(1)
		assert.Equal(t, series{"app orders": 3, "app users": 2}, s.read(semconv.GroupRecordsWithoutCommit))

		s.change(func() { app.commit(on("orders", end, end+1), on("users", end)) })
		s.rounds(1)
		assert.Empty(t, s.read(semconv.GroupRecordsWithoutCommit))
		assert.Equal(t, series{"app orders": 2, "app users": 2, "queue orders": 0}, s.read(semconv.GroupLagSum))
	})
}

func TestOneDeletedOffsetIsALossOnlyIfItWasSeenToBeARecord(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("unseen", 1, 1).logs[1].start = end
		seen := s.addTopic("seen", 1).logs[0]
		s.addGroup("a", on("unseen", end, end-1)).join(1)
		s.addGroup("b", on("seen", end-1)).join(1)
		s.watch()
		s.change(func() { seen.start = end })
		s.rounds(2)
		assert.Equal(t, series{"b seen": -1}, s.read(semconv.GroupLead))
		assert.Equal(t, series{"a": 0, "b": 2}, s.read(semconv.StatusLevel))
	})
}
