//go:build cgo && unix

package otelconfluent_test

import (
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// With the admin client's request for committed offsets, this aborts the process.
func TestTheCoordinatorIsFoundJustAfterALookUpHasTimedOut(t *testing.T) {
	s := newScene(t)
	s.Commit(s.Group, s.CreateTopic("t", nil, 7)[0], 3)
	errs := s.Faulty()
	timedOut := make(chan struct{})
	release := sync.OnceFunc(func() { close(timedOut) })
	defer release()
	s.Fake.ControlKey(int16(kmsg.FindCoordinator), func(kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.KeepControl()
		s.Fake.SleepControl(func() { <-timedOut })
		return nil, nil, false
	})
	c, _ := newConsumer(s, kafka.ConfigMap{"client.id": s.Group})
	require.NoError(t, c.Assign([]kafka.TopicPartition{at("t", 0, kafka.OffsetStored)}))
	testkit.Eventually(t, func(t *assert.CollectT) { assert.NotEmpty(t, errs.Containing(s.Group, "find the assignment")) })
	s.Now(suite.Lag())

	release()
	s.Soon(suite.Lag(4))
}

func threeBrokers(t *testing.T) *suite.Scene {
	return suite.NewScene(t, confluentdriver.Adapter(), suite.StartFake(t, suite.Setup{Brokers: 3}))
}

// No listener can count the connections that it refuses, so this test runs alone and goes by CPU time.
func TestLookUpsDoNotSpinOnABrokerThatRefusesConnections(t *testing.T) {
	s := threeBrokers(t)
	s.StuckAtController()
	require.NoError(t, s.Gates[suite.Controller].Close())
	s.Stale(time.Second)
	began, before := time.Now(), testkit.ProcessCPU()
	s.Stale(2 * time.Second)
	assert.Less(t, testkit.ProcessCPU()-before, max(time.Since(began), time.Second)/2)
}

func TestTheControllerMovesBeforeItsFirstAnswer(t *testing.T) {
	t.Parallel()
	s := threeBrokers(t)
	s.CreateTopic("t", nil, 7)
	creating := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Observe: true, Count: -1, When: func(req kmsg.Request) bool {
		metadata, _ := req.(*kmsg.MetadataRequest)
		return metadata.AllowAutoTopicCreation
	}})
	errs := s.Faulty()
	require.NoError(t, s.Gates[suite.Controller].Close())
	c, _ := newConsumer(s, kafka.ConfigMap{"client.id": s.Group})
	require.NoError(t, c.Assign([]kafka.TopicPartition{at("t", 0, 3)}))
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.NotEmpty(t, errs.Containing(s.Group, "find partition leaders", "refused"))
	})

	s.MoveController()
	s.Soon(suite.Lag(4), suite.Lead(3))
	s.Refreshed()
	assert.Zero(t, creating.Hits())
}

func TestLagIsKnownWithoutTheController(t *testing.T) {
	for name, stop := range map[string]func(*suite.Scene){
		"it hangs":   func(s *suite.Scene) { s.Gates[suite.Controller].Hang(); s.T.Cleanup(s.Gates[suite.Controller].Restore) },
		"it is down": func(s *suite.Scene) { require.NoError(s.T, s.Gates[suite.Controller].Close()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := threeBrokers(t)
			for _, topic := range []string{"t", "u"} {
				s.CreateTopic(topic, nil, 7)
				require.NoError(t, s.Fake.MoveTopicPartition(topic, 0, 0))
			}
			s.Faulty()
			stop(s)
			c, _ := newConsumer(s, kafka.ConfigMap{"client.id": s.Group})
			require.NoError(t, c.Assign([]kafka.TopicPartition{at("t", 0, 3), at("u", 0, 5)}))
			s.Soon(suite.Lag(4, 2), suite.Lead(3, 5))
			s.Refreshed()
		})
	}
}
