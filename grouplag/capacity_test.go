package grouplag

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// service is the group app on the topic orders. Its rates are in records a round, and its members read their partitions in turns.
type service struct {
	*scene
	group   *fakeGroup
	topic   *fakeTopic
	input   []int
	speed   int64
	offsets []int64
	log     testkit.Log
}

// addService begins with a backlog on each partition, all of one age.
func (s *scene) addService(members int, backlog int, age time.Duration, input ...int) *service {
	v := &service{scene: s, topic: s.addTopic("orders", slices.Repeat([]int32{1}, len(input))...), input: input, speed: 100, offsets: make([]int64, len(input))}
	for _, l := range v.topic.logs {
		l.entries = nil
		l.write(backlog, age)
	}
	v.group = s.addGroup("app", on("orders", v.offsets...))
	v.scale(members)
	return v
}

func (v *service) scale(members int) {
	v.change(func() {
		v.group.join(members, "orders").assignments = nil
		for i := range members {
			a := Assignment{MemberID: fmt.Sprint(members, "-", i), Topic: "orders"}
			for number := i; number < len(v.input); number += members {
				a.Partitions = append(a.Partitions, int32(number))
			}
			v.group.assignments = append(v.group.assignments, a)
		}
		if members == 0 {
			v.group.leave()
		}
	})
}

// work lets rounds pass. A member's turn at a partition lasts for four.
func (v *service) work(d time.Duration) {
	for range d / interval {
		v.change(func() {
			for i, l := range v.topic.logs {
				l.write(v.input[i], 0)
			}
			for _, a := range v.group.assignments {
				left, first := v.speed, int(time.Since(v.began)/(4*interval))
				for i := range a.Partitions {
					number := a.Partitions[(first+i)%len(a.Partitions)]
					taken := min(left, int64(len(v.topic.logs[number].entries))-v.offsets[number])
					v.offsets[number], left = v.offsets[number]+taken, left-taken
				}
			}
			v.group.commit(on("orders", v.offsets...))
		})
		v.rounds(1)
	}
}

func (v *service) expect(input, commit, catchUp, needed series) {
	v.t.Helper()
	assert.Equal(v.t, input, v.read(semconv.GroupInputRate), "input")
	assert.Equal(v.t, commit, v.read(semconv.GroupCommitRate), "commits")
	assert.Equal(v.t, catchUp, v.read(semconv.GroupCatchUpTime), "catch-up")
	assert.Equal(v.t, needed, v.read(semconv.GroupConsumersNeeded), "needed")
}

func perSecond(rate float64) series { return series{"app orders": rate} }

func (v *service) messages(problem string) []string {
	return each(v.log.Lines("problem", problem), func(l testkit.Line) string { return l["msg"] })
}

func TestABacklogThatShrinks(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		v := s.addService(2, 5000, 0, 25, 25, 25, 25)
		s.watch()
		v.work(25 * time.Second)
		v.expect(series{}, series{}, series{}, series{})

		v.work(95 * time.Second) // Each member has 10,000 to do, and gains 10 a second.
		v.expect(perSecond(20), perSecond(40), series{"app": 880}, series{"app": 2})
		v.work(14 * time.Minute)
		assert.Equal(t, series{"app": 40}, s.read(semconv.GroupCatchUpTime))
		v.work(3 * time.Minute)
		v.expect(perSecond(20), perSecond(20), series{}, series{})
	})
}

func TestABacklogThatGrowsSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		members        int
		input          []int
		shortage, text string
		needed         float64
		place, next    string
	}{
		"too few consumers": {
			1, []int{50, 50, 50, 50}, "consumers", "40 records a second arrive, and one consumer does 20, so it needs 4 consumers, and has 1", 4, "app", "Add consumers up to",
		},
		"a hot partition": {
			2, []int{5, 5, 300, 5}, "hot_partition",
			"it has a hot partition: orders/2 alone gets 60 records a second, and one consumer does 20, so more consumers will not help", 2, "app orders/2", "Find the key",
		},
		"too few partitions": {
			2, []int{200, 200}, "partitions",
			"80 records a second arrive, and one consumer does 20; it has as many consumers as partitions already (2), so more will not help", 2, "app", "Speed the handler up",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(t *testing.T, s *scene) {
				v := s.addService(c.members, 0, 0, c.input...)
				s.watch(v.log.Option(), otelkafka.WithMaxDelay(5*time.Minute))
				v.work(2 * time.Minute)
				assert.Equal(t, series{"app": c.needed}, s.read(semconv.GroupConsumersNeeded))
				assert.Empty(t, s.read(semconv.ProblemShortage), "it is no problem yet")

				v.work(10 * time.Minute)
				for _, problem := range []string{"falling_behind", "late"} {
					line := v.log.Lines("problem", problem)[0]
					assert.Contains(t, line["msg"], "; "+c.text)
					assert.Contains(t, line["next"], c.next)
				}
				assert.Equal(t, series{c.place: c.needed}, s.read(semconv.ProblemShortage))
				assert.Equal(t, c.shortage, s.reader.Collect().Find(semconv.ProblemShortage)[0].Tag(semconv.ShortageKey))
				assert.Empty(t, s.read(semconv.GroupCatchUpTime))
			})
		})
	}
}

func TestTheLogSaysWhenALateBacklogWillBeGone(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		v := s.addService(1, 10_000, time.Hour, 50)
		s.watch(v.log.Option(), otelkafka.WithMaxDelay(5*time.Minute))
		v.work(10 * time.Minute)
		assert.Equal(t, []string{
			"kafka-otel: group app: orders/0: a record has waited for 60 min, which is past the maximum delay",
			"kafka-otel: group app: orders/0: a record has waited for 61 min, which is past the maximum delay; the backlog shrinks, and will be gone in 15 min",
		}, v.messages("late"))
	})
}

func TestRetentionComesBeforeTheEndOfABackfill(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		v := s.addService(1, 72_000, 0, 50) // That takes an hour, and the rest another.
		v.topic.config.RetentionTime = 50 * time.Minute
		s.watch(v.log.Option())
		v.work(5 * time.Minute)
		assert.Equal(t, []string{
			"kafka-otel: group app: orders/0: retention may delete unread records in 47 min, before they are read; the backlog shrinks, and will be gone in 117 min",
		}, v.messages("loss_ahead"))
		assert.Equal(t, series{"app": 1}, s.read(semconv.StatusLevel))
	})
}

func TestAGroupThatGainsOnASteadyInputGainsOnRetention(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		v := s.addService(1, 0, 0, 40, 40)
		v.topic.config.RetentionTime = 50 * time.Minute
		for age := 30 * time.Minute; age > 0; age -= interval {
			for _, l := range v.topic.logs {
				l.write(40, age)
			}
		}
		s.watch(v.log.Option())
		v.work(15 * time.Minute)
		assert.Greater(t, s.read(semconv.GroupCatchUpTime)["app"], 2*s.read(semconv.GroupLeadTime)["app orders"])
		assert.Empty(t, v.messages("loss_ahead"))
	})
}

func TestTheConsumersNeededLastThroughARebalance(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		v := s.addService(1, 2000, 0, slices.Repeat([]int{30}, 6)...)
		s.watch()
		v.work(3*time.Minute + interval)
		v.scale(3) // It is over between two rounds, so the watcher has the old member for five more.
		for range 24 {
			v.work(interval)
			require.Equal(t, series{"app": 3}, s.read(semconv.GroupConsumersNeeded))
		}
		lag := s.read(semconv.GroupLagSum)["app orders"]
		assert.InEpsilon(t, lag/(60-36), s.read(semconv.GroupCatchUpTime)["app"], 0.1)
	})
}

func TestAResetIsNoRate(t *testing.T) {
	for name, to := range map[string]int64{"back": 0, "forward": 40_000} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(_ *testing.T, s *scene) {
				v := s.addService(1, 50_000, 0, 50)
				s.watch()
				v.work(3 * time.Minute)
				v.scale(0)
				v.work(2 * time.Minute)
				v.offsets[0] = to
				v.work(10 * time.Second)
				v.expect(perSecond(10), perSecond(0), series{}, series{})

				v.scale(1)
				v.work(3 * time.Minute)
				v.expect(perSecond(10), perSecond(20), series{"app": s.read(semconv.GroupLagSum)["app orders"] / 10}, series{"app": 1})
			})
		})
	}
}

func TestATopicThatIsMadeAgainHasNewRates(t *testing.T) {
	inScene(t, func(_ *testing.T, s *scene) {
		v := s.addService(1, 5000, 0, 50)
		v.topic.id[0] = 1
		s.watch()
		v.work(3 * time.Minute)
		s.change(func() { v.topic.id[0], v.topic.logs[0].entries, v.offsets[0], v.input[0] = 2, nil, 0, 20 })
		v.work(2 * interval)
		v.expect(series{}, series{}, series{}, series{})
		v.work(time.Minute)
		v.expect(perSecond(4), perSecond(4), series{}, series{})
	})
}

func TestNothingIsForecastWhileABrokerIsSilent(t *testing.T) {
	for task, input := range map[string]series{"Bounds": {}, "Commits": perSecond(10)} {
		t.Run(task, func(t *testing.T) {
			inScene(t, func(_ *testing.T, s *scene) {
				s.expectErrors("refused")
				v := s.addService(1, 10_000, 0, 50)
				s.watch()
				v.work(2 * time.Minute)
				s.upset(task, fails(errRefused))
				v.work(time.Minute)
				v.expect(input, series{}, series{}, series{})
				s.mend()
				v.work(interval)
				v.expect(perSecond(10), perSecond(20), series{"app": 815}, series{"app": 1})
			})
		})
	}
}

// A new group has no commit on a partition until that has had its turn.
func TestAPartitionWithoutACommit(t *testing.T) {
	for name, c := range map[string]struct {
		began   int64
		catchUp series
	}{
		"is all to do if the group began at the start of another": {0, series{"app": 880}},
		"may hold any backlog otherwise":                          {6000, series{}},
	} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(_ *testing.T, s *scene) {
				v := s.addService(1, 10_000, 0, 0, 0)
				v.group.commit(on("orders", c.began))
				s.watch()
				for round := range int64(24) {
					s.change(func() { v.group.commit(on("orders", c.began+100*(round+1))) })
					s.rounds(1)
				}
				v.expect(perSecond(0), perSecond(20), c.catchUp, series{"app": 1})
			})
		})
	}
}

func TestGroupsInOneOldBacklogEachKeepTheirLagTime(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1).logs[0].write(10_000, time.Hour)
		slow, fast := s.addGroup("slow", on("orders", 0)), s.addGroup("fast", on("orders", 100))
		s.source.Search = nil
		s.watch()
		for round := range int64(30) {
			s.change(func() {
				slow.commit(on("orders", 20*(round+1)))
				fast.commit(on("orders", 100*(round+2)))
			})
			s.rounds(1)
		}
		assert.Equal(t, series{"slow orders": 3750, "fast orders": 3750}, s.read(semconv.GroupLagTime))
	})
}

func TestAShareGroupIsMeasuredByItsLag(t *testing.T) {
	inScene(t, func(_ *testing.T, s *scene) {
		v := s.addService(2, 1000, 0, 300)
		v.group.protocol = semconv.ProtocolShare
		for round := range int64(25) {
			s.change(func() {
				v.topic.logs[0].write(300, 0)
				v.group.commit(TopicCommits{Topic: "orders", Partitions: []Commit{{ShareLag: 1300 + 100*round}}})
			})
			if round == 0 {
				s.watch()
			} else {
				s.rounds(1)
			}
		}
		v.expect(perSecond(60), perSecond(40), series{}, series{"app": 5})
	})
}

func TestAForecastCostsNoRequest(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		v := s.addService(1, 0, 0, 150)
		s.watch()
		v.work(2 * time.Minute)
		s.asked()
		v.work(30 * time.Second)
		require.NotEmpty(t, s.read(semconv.GroupConsumersNeeded))

		var want []string
		for at := 125 * time.Second; at <= 150*time.Second; at += interval {
			for _, request := range []string{"Metadata orders", "List 1", "Commits 1 app", "Bounds 1 orders/0"} {
				want = append(want, fmt.Sprint(at, " ", request))
			}
		}
		assert.ElementsMatch(t, append(want, "2m30s Describe 1 app", "2m15s Search 1 orders/0"), s.asked(), "the search is for group-lag-time")
	})
}
