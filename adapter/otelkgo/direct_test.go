package otelkgo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestDirectPartitions(t *testing.T) {
	s := newScene(t)
	partitions := s.CreateTopic("t", nil, 10, 20, 30)
	cl := newClient(s, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{"t": {0: kgo.NewOffset().At(4)}}))
	c := kgodriver.Drive(cl)
	s.Soon(suite.Lag(6), suite.Assigned(1))
	s.Take(c, 2)
	s.Now(suite.Lag(4))
	c.Seek(partitions[0], 1)
	s.Now(suite.Lag(9))

	cl.AddConsumePartitions(map[string]map[int32]kgo.Offset{"t": {2: kgo.NewOffset().AtStart()}})
	s.Soon(suite.Lag(9, 30), suite.Assigned(2))
	cl.RemoveConsumePartitions(map[string][]int32{"t": {0}})
	s.Now(suite.Lag(30), suite.Assigned(1))
	cl.AddConsumePartitions(map[string]map[int32]kgo.Offset{"t": {0: kgo.NewOffset().At(8)}})
	s.Soon(suite.Lag(2, 30))
}

func TestDirectTopics(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("a", nil, 10, 0)
	s.CreateTopic("b", nil, 5)
	cl := newClient(s, kgo.ConsumeTopics("a"))
	s.Soon(suite.Lag(10, 0), suite.Assigned(2))
	cl.AddConsumeTopics("b")
	s.Soon(suite.Lag(10, 5, 0), suite.Assigned(3))
	cl.RemoveConsumePartitions(map[string][]int32{"a": {1}})
	s.Now(suite.Lag(10, 5))
	cl.PurgeTopicsFromConsuming("a")
	s.Now(suite.Lag(5), suite.Assigned(1))
}

func TestDirectRegex(t *testing.T) {
	s := newScene(t)
	s.CreateTopic("orders.eu", nil, 10)
	s.CreateTopic("payments", nil, 20)
	c := kgodriver.Drive(newClient(s, kgo.ConsumeRegex(), kgo.ConsumeTopics("^orders")))
	s.Soon(suite.Lag(10), suite.Assigned(1))
	s.Take(c, 3)
	s.Now(suite.Lag(7))
}

func TestDirectPollsAroundTheWrapperGiveNoWrongLag(t *testing.T) {
	s := newScene(t)
	reported := testkit.ExpectErrors(t, "poll the otelkgo.Client")
	cl := newClient(s, kgo.ConsumeTopics(s.Log(10).Topic))
	s.Soon(suite.Lag(10))
	s.Take(kgodriver.Drive(cl.Client), 3)
	s.Now(suite.Lag(), suite.Lead())
	testkit.Eventually(t, func(t *assert.CollectT) { assert.Len(t, reported.Containing("poll the otelkgo.Client"), 1) })
}

func TestDirectClientThatIsAlreadyBuilt(t *testing.T) {
	s := newScene(t)
	raw := s.NewClient()
	raw.AddConsumeTopics(s.Log(10).Topic)
	s.Take(kgodriver.Drive(raw), 3)
	cl := testkit.Must(otelkgo.Instrument(raw, s.Options()...))(t)
	s.Now(suite.Lag(), suite.Assigned())
	s.Take(kgodriver.Drive(cl), 1)
	s.Now(suite.Lag(6))
}
