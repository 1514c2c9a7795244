//go:build synctests

package otelkgo_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestAGroupThatIsTooSmallIsScaledAndCatchesUp(t *testing.T) {
	suite.RunCases(t, kgodriver.Adapter(), []suite.Case{{Name: "with the default options", Waits: true, Run: kgodriver.ScaleUp}})
}

// startNewGroup has a client with the default options do 20 records a second. It reads its six partitions in turns, which grow to many minutes.
func startNewGroup(s *suite.Scene, backlog int, every time.Duration) {
	partitions := s.CreateTopic(s.NewName(), nil, slices.Repeat([]int{backlog / 6}, 6)...)
	s.Feed(partitions, every)
	kgodriver.WatchLag(s)
	opts := append(suite.ConnectionOptions(s.Brokers, nil), kgo.Dialer(s.NewHost().Dial), kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(partitions[0].Topic))
	client := testkit.Must(otelkgo.NewClient(opts, s.Options(new(testkit.Log).Option())...))(s.T)
	var running sync.WaitGroup
	s.T.Cleanup(client.Close)
	s.T.Cleanup(running.Wait)
	running.Go(func() {
		for s.T.Context().Err() == nil {
			time.Sleep(time.Duration(client.PollRecords(s.T.Context(), 100).NumRecords()) * 50 * time.Millisecond)
		}
	})
}

func TestANewGroup(t *testing.T) {
	suite.RunCases(t, kgodriver.Adapter(), []suite.Case{
		{Name: "is told when its backlog will be gone before it has a commit on each partition", Waits: true, Run: func(s *suite.Scene) {
			startNewGroup(s, 12_000, 100*time.Millisecond)
			time.Sleep(2 * time.Minute)
			for left := 17 * time.Minute; left > 4*time.Minute; left -= time.Minute {
				time.Sleep(time.Minute)
				for _, name := range []string{semconv.GroupCatchUpTime, semconv.RecordsCatchUpTime} {
					require.InEpsilon(s.T, left.Seconds(), suite.Value(s.T, s.Reader.Collect().Find(name)), 0.1, "%s with %v left", name, left)
				}
			}
		}},
		{Name: "that is too small is warned without a break", Waits: true, Run: func(s *suite.Scene) {
			startNewGroup(s, 0, 25*time.Millisecond)
			time.Sleep(6 * time.Minute)
			for range 30 {
				time.Sleep(30 * time.Second)
				points := s.Reader.Collect()
				assert.Equal(s.T, []float64{3}, points.Find(semconv.GroupConsumersNeeded).Values())
				require.Contains(s.T, points.Find(semconv.ProblemLevel, semconv.ProblemKey.String("falling_behind")).Values(), 1.0)
			}
		}},
	})
}
