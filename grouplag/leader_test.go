package grouplag

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestALeaderThatLeavesOutAPartition(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.source.Bounds = func(ctx context.Context, broker int32, partitions []TopicPartition) ([]Bounds, error) {
			all, err := s.bounds(ctx, broker, partitions)
			return all[1:], err
		}
		s.addTopic("orders", 1, 1)
		s.addGroup("app", on("orders", 60, 90))
		s.watch()
		s.rounds(2)
		assert.Equal(t, series{"app orders/1": 10}, s.lags())
		assert.Equal(t, series{"app orders": 1}, s.unknown())
		assert.Equal(t, series{"broker 1": 10}, s.ages())
	})
}

func TestALeaderThatGivesNoOffsetsIsAskedNothingElse(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors("refused")
		s.addApp()
		s.upset("Bounds", fails(errRefused))
		s.start()
		s.rounds(1)
		assert.Equal(t, []string{"0s Bounds 1 orders/0", "5s Bounds 1 orders/0"}, s.asked("Bounds", "Peek", "Search"))
		assert.Empty(t, s.lags())
		assert.Equal(t, series{"app orders": 1}, s.unknown())
	})
}

func TestALeadersAgeCountsFromWhenItWasLastAsked(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addApp()
		s.upset("Configs", takes(3*time.Second)) // So the leader is first asked at 3 s.
		s.watch()
		s.upset("Bounds", takes(3*time.Second))
		s.until(7 * time.Second)
		assert.Equal(t, series{"broker 1": 4}, s.ages())
		s.until(8 * time.Second)
		assert.Equal(t, series{"broker 1": 3}, s.ages())
	})
}

func TestALastMarkerIsNoLagOnceASlowPeekHasShownIt(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app, orders := s.addApp()
		app.commit(on("orders", end))
		orders.logs[0].writeMarkers(1)
		s.upset("Peek", takes(3*time.Second))
		s.start()
		s.until(999 * time.Millisecond)
		assert.Empty(t, s.lags())
		s.until(time.Second)
		assert.Equal(t, series{"app orders/0": 1}, s.lags(), "the lag waits for a second at most")
		s.until(3 * time.Second)
		assert.Equal(t, series{"app orders/0": 0}, s.lags())
	})
}

// addAbortedRun puts app before 100 aborted records, which take 10 peeks.
func (s *scene) addAbortedRun() {
	app, orders := s.addApp()
	app.commit(on("orders", end))
	orders.logs[0].writeMarkers(100)
}

func TestTheFirstRoundHasFourPeeksAndLaterOnesHaveOne(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addAbortedRun()
		s.watch()
		s.rounds(2)
		assert.Equal(t, []string{
			"0s Peek 1 orders/0@100", "0s Peek 1 orders/0@110", "0s Peek 1 orders/0@120", "0s Peek 1 orders/0@130",
			"5s Peek 1 orders/0@140", "10s Peek 1 orders/0@150",
		}, s.asked("Peek"))
		assert.Equal(t, series{"app orders/0": 40}, s.lags())
	})
}

func TestTheFirstRoundBeginsNoPeekOrSearchAfterTwoSeconds(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addAbortedRun()
		s.upset("Peek", takes(1500*time.Millisecond))
		s.watch()
		assert.Equal(t, []string{"0s Peek 1 orders/0@100", "1.5s Peek 1 orders/0@110"}, s.asked("Peek", "Search"))
	})
}

func TestALargeBatchIsPaidOffBeforeTheNextPeek(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.source.Peek = func(ctx context.Context, broker int32, reads []Read) ([]Peek, error) {
			all, err := s.peek(ctx, broker, reads)
			all[0].Bytes = 3 << 19 // a round's budget and a half
			return all, err
		}
		s.addAbortedRun()
		s.watch()
		s.asked()
		s.rounds(8)
		assert.Equal(t, []string{"30s Peek 1 orders/0@140", "40s Peek 1 orders/0@150"}, s.asked("Peek"))
	})
}

func TestWithoutReadingASearchFindsTheAge(t *testing.T) {
	for name, watch := range map[string]func(s *scene){
		"by choice": func(s *scene) { s.watch(otelkafka.WithRecordLookups(false)) },
		"for want of a function": func(s *scene) {
			s.source.Peek = nil
			s.watch()
		},
	} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(t *testing.T, s *scene) {
				s.source.Search = func(ctx context.Context, broker int32, searches []Search) ([]Found, error) {
					all, err := s.search(ctx, broker, searches)
					return append(all, Found{TopicPartition: TopicPartition{"stranger", 0}}), err
				}
				app, orders := s.addApp()
				app.commit(on("orders", 0))
				orders.logs[0].write(10, 0)
				watch(s)
				s.rounds(2)
				assert.Equal(t, series{"app orders": 3610}, s.read(semconv.GroupLagTime))
				assert.Equal(t, []string{"0s Search 1 orders/0"}, s.asked("Peek", "Search"))
			})
		})
	}
}

func TestATopicThatMayNotBeReadIsSearchedInstead(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors(`the right Read on topic "orders"`)
		app, _ := s.addApp()
		app.commit(on("orders", 0))
		s.upset("Peek", deniesTopic(lookup.Read, "orders"))
		s.start()
		s.rounds(20)
		assert.Equal(t, []string{
			"0s Peek 1 orders/0@0", "0s Search 1 orders/0", "10s Peek 1 orders/0@0", "35s Peek 1 orders/0@0",
		}, s.asked("Peek", "Search"))
		assert.Equal(t, series{"app orders": 3700}, s.read(semconv.GroupLagTime))
	})
}

func TestSearchesThatLeadNowhereAreLimited(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors("refused")
		s.source.Search = func(ctx context.Context, broker int32, searches []Search) ([]Found, error) {
			if _, err := s.search(ctx, broker, searches); err != nil {
				return nil, err
			}
			return []Found{{TopicPartition: TopicPartition{"stranger", 0}}}, nil
		}
		s.addApp()
		s.watch(otelkafka.WithRecordLookups(false))
		assert.Equal(t, slices.Repeat([]string{"0s Search 1 orders/0"}, 40), s.asked("Search"))
		s.rounds(1)
		assert.Equal(t, []string{"5s Search 1 orders/0", "5s Search 1 orders/0"}, s.asked("Search"))

		s.upset("Search", fails(errRefused))
		s.rounds(1)
		assert.Equal(t, []string{"10s Search 1 orders/0"}, s.asked("Search"), "a failure ends the round's searches")
	})
}

func TestOnlyTheProducersTimestampsAreChecked(t *testing.T) {
	for appendTime, searches := range map[bool][]string{false: {"10s Search 1 orders/0"}, true: nil} {
		inScene(t, func(t *testing.T, s *scene) {
			app, orders := s.addApp()
			app.commit(on("orders", end))
			orders.config.AppendTime = appendTime
			s.watch(otelkafka.WithRecordLookups(false))
			s.rounds(1)
			s.change(func() { orders.logs[0].write(50, 0) })
			s.rounds(2)
			assert.Equal(t, searches, s.asked("Search"))
			assert.Equal(t, series{"app orders": 24*3600 - 10}, s.read(semconv.GroupLeadTime))
		})
	}
}
