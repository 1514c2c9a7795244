package otelkgo_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func refuseCommit(s *suite.Scene, err *kerr.Error) {
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: err})
}

func TestTheApplicationsOwnCommitCallback(t *testing.T) {
	s := newScene(t)
	tp := s.Log(10)
	refuseCommit(s, kerr.OffsetMetadataTooLarge)
	type call struct {
		client *kgo.Client
		code   int16
	}
	calls := make(chan call, 10)
	var revokes atomic.Int32
	cl := newClient(s, kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(tp.Topic), kgo.GreedyAutoCommit(), kgo.AutoCommitInterval(100*time.Millisecond),
		kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) { revokes.Add(1) }),
		kgo.AutoCommitCallback(func(cl *kgo.Client, _ *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, _ error) {
			calls <- call{cl, resp.Topics[0].Partitions[0].ErrorCode}
		}))
	assert.Zero(t, revokes.Load(), "reading the options runs none of them")
	s.Take(kgodriver.Drive(cl), 10)
	assert.Equal(t, call{cl.Client, kerr.OffsetMetadataTooLarge.Code}, <-calls)
	assert.Equal(t, call{cl.Client, 0}, <-calls)
	s.Now(suite.Of(semconv.FailedCommitTotal, 1))
}

func TestACommitThatTheClientTriesAgainIsOneCommit(t *testing.T) {
	s := newScene(t)
	tp := s.Log(10)
	refuseCommit(s, kerr.NotCoordinator)
	cl := newClient(s, kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(tp.Topic), kgo.GreedyAutoCommit(), kgo.AutoCommitInterval(100*time.Millisecond))
	s.Take(kgodriver.Drive(cl), 10)
	s.Soon(suite.Uncommitted(0), suite.Of(semconv.FailedCommitTotal, 0))
}

func TestCommitsThroughTheEmbeddedClientEndTheCountOfFailures(t *testing.T) {
	for name, automatic := range map[string]kgo.Opt{"manual": kgo.DisableAutoCommit(), "automatic": kgo.AutoCommitInterval(time.Hour)} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			cl := newClient(s, kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(s.Log(10).Topic), automatic)
			record := cl.PollRecords(s.Context(), 1).Records()[0]
			require.NoError(t, cl.CommitRecords(s.Context(), record))
			s.Now(suite.Of(semconv.FailedCommitTotal, 0))

			refuseCommit(s, kerr.OffsetMetadataTooLarge)
			require.Error(t, cl.Client.CommitRecords(s.Context(), record))
			require.NoError(t, cl.CommitRecords(s.Context(), record))
			s.Now(suite.Of(semconv.FailedCommitTotal))
		})
	}
}

func TestInstrumentCountsFailuresOnlyIfItSeesTheAutomaticCommits(t *testing.T) {
	for name, c := range map[string]struct {
		callback kgo.Opt
		failures []float64
	}{
		"franz-go's callback": {kgo.AutoCommitCallback(nil), nil},
		"ours":                {otelkgo.AutoCommitCallback(nil), []float64{0}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			cl := testkit.Must(otelkgo.Instrument(s.NewClient(kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(s.Log(10).Topic), c.callback), s.Options()...))(t)
			defer cl.Close()
			require.NoError(t, cl.CommitRecords(s.Context(), cl.PollRecords(s.Context(), 1).Records()...))
			s.Now(suite.Of(semconv.FailedCommitTotal, c.failures...))
		})
	}
}
