package otelsarama_test

import (
	"context"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// stuckInSetup serves a topic with a handler whose Setup lasts for the test.
func stuckInSetup(s *suite.Scene, topic string) {
	serve(s.T, newGroup(s, saramadriver.Config(s.Config())), topic, saramadriver.Handler{OnSetup: func(session) error {
		<-s.T.Context().Done()
		return nil
	}})
}

func TestALongSetupHasValuesFromTheCommits(t *testing.T) {
	s := newScene(t)
	partitions := s.CreateTopic("t", nil, 100, 20)
	s.Commit(s.Group, partitions[0], 30)
	stuckInSetup(s, "t")
	s.Soon(suite.Lag(70, 20), suite.Lead(30, 0), suite.Assigned(2))
	s.Produce(partitions[0], 5)
	s.Soon(suite.Lag(75, 20))
	s.Refreshed()
}

func TestAnOffsetFetchThatFailsAsAWholeIsNotAGroupWithoutCommits(t *testing.T) {
	s := newScene(t)
	reported, tp := s.Faulty(), s.Log(100)
	s.Commit(s.Group, tp, 30)
	failing, mend := context.WithCancel(t.Context())
	s.Fake.ControlKey(kmsg.OffsetFetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.KeepControl()
		ours := req.GetVersion() == 2 && failing.Err() == nil
		return &kmsg.OffsetFetchResponse{Version: 2, ErrorCode: kerr.GroupAuthorizationFailed.Code}, nil, ours
	})
	stuckInSetup(s, tp.Topic)
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Empty(s.T, points.Find(semconv.RecordsLag))
		assert.NotEmpty(t, reported.Containing("not authorized"))
	})
	mend()
	s.Soon(suite.Lag(70))
}

// derived is a session as middleware makes it, with a new context at each call.
type derived struct{ session }

type traceKey struct{}

func (d derived) Context() context.Context {
	return context.WithValue(d.session.Context(), traceKey{}, "trace")
}

func TestASessionWhoseContextIsDerivedAtEachCall(t *testing.T) {
	s := newScene(t)
	tp, cfg := s.Log(10), saramadriver.Config(s.Config())
	monitor := testkit.Must(otelsarama.NewMonitor(s.Brokers, s.Group, cfg, s.Options()...))(t)
	defer monitor.Close()
	inner, group := monitor.WrapHandler(taking(4)), testkit.Must(sarama.NewConsumerGroup(s.Brokers, s.Group, cfg))(t)
	serve(t, group, tp.Topic, saramadriver.Handler{
		OnSetup:   func(s session) error { return inner.Setup(derived{s}) },
		OnCleanup: func(s session) error { return inner.Cleanup(derived{s}) },
		OnClaim:   func(s session, c claim) error { return inner.ConsumeClaim(derived{s}, c) },
	})
	s.Soon(suite.Lag(6).Via(10), suite.Assigned(1))
	require.NoError(t, group.Close())
	s.Soon(suite.Lag(), suite.Assigned(0), suite.Of(semconv.TasksCallbackActiveTime).ViaAny())
	assert.EqualValues(t, 1, s.Reader.Collect().Find(semconv.TasksRevokedLatency)[0].Count)
}

func TestCancellingConsumeEndsARebalanceThatHangs(t *testing.T) {
	s := newScene(t)
	cfg := s.StuckRebalance()
	group := newGroup(s, saramadriver.Config(cfg))
	defer group.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil {
			_ = group.Consume(ctx, cfg.Topics, taking(0)) // It fails each time.
		}
	}()
	s.Rebalancing()
	cancel()
	s.Soon(suite.Of(semconv.RebalanceActiveTime).ViaAny(), suite.Of(semconv.RebalanceTotal, 0))
}
