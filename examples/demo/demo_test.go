package main

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func demo(ctx context.Context, args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = execute(ctx, args, &out, &errs)
	return status, out.String(), errs.String()
}

func exportTo(t *testing.T) *otlpsink.Sink {
	sink := testkit.Must(otlpsink.Start())(t)
	t.Cleanup(sink.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", sink.Address())
	return sink
}

func TestStory(t *testing.T) {
	sink := exportTo(t)
	status, stdout, stderr := demo(t.Context(), "-duration", "12")
	require.Zero(t, status, stderr)
	assert.NotContains(t, stdout, "\x1b")
	assert.NotContains(t, stdout, "warning")
	assert.Regexp(t, `consumer thread-3 tasks=2 lag=\d{3} lead=-\d+ loss-in-s=0.0 expired=0`, stdout)
	assert.Regexp(t, `consumer thread-3 tasks=2 lag=\d{3} lead=\d+ loss-in-s=1\.\d expired=0`, stdout)
	assert.Regexp(t, `consumer thread-3 tasks=2 lag=\d+ lead=\d+ loss-in-s=3\.\d expired=[1-9]`, stdout)
	assert.Regexp(t, `listener thread-1 .*running-ms=\d{3}`, stdout)
	assert.Contains(t, stdout, "groups cluster stable=2 preparing=0")
	assert.Regexp(t, `the status page is at http://127\.0\.0\.1:\d+/\n`, stdout)
	assert.Contains(t, stdout, "thread-1-restore: state is being restored")
	assert.Regexp(t, `CRITICAL: orders/\d: a record has been in process for 2 s\n.*offset \d+, is blocked at billing\.go:\d+, in \S+\.checkCredit\n(.*\n){0,3}.*consumer thread-1 tasks=2 lag=\d\d? .*\n(.*\n){2}.*worker thread-1 done=\d+ uncommitted=\d{3}`, stdout)
	_, afterDeath, found := strings.Cut(stdout, "CRITICAL: group shipping: it has no members")
	assert.True(t, found)
	assert.Regexp(t, `outside shipping members=0 lag=\d{3}`, afterDeath)
	assert.NotContains(t, afterDeath, "consumer shipping")
	assert.Contains(t, stdout, "with 24 of the 24 of the five KIPs")
	assert.Regexp(t, `raft controller-\d active=1 idle=0.00 event-ms=\d{4}`, stdout)

	points := sink.TakePoints()
	for _, m := range semconv.Catalogue() {
		if slices.Contains([]int{180, 223, 225, 1190, 1216}, m.KIP) {
			assert.NotEmpty(t, points.Find(m.Name), m.Name)
		}
	}
	assert.GreaterOrEqual(t, slices.Max(points.Find(semconv.TasksRevokedLatencyMax, semconv.ThreadID("thread-1")).Values()), 1200.0)
	assert.NotEmpty(t, points.Find(semconv.TasksLostLatency, semconv.ThreadID("thread-2")))
}

func TestReadsATopicAndFlushesWhenInterrupted(t *testing.T) {
	sink := exportTo(t)
	cluster := suite.StartFake(t, suite.Setup{})
	tp := cluster.Log(40)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		defer interrupt()
		assert.Eventually(t, func() bool { return slices.Contains(sink.TakePoints().Find(semconv.RecordsLead).Values(), 40) },
			testkit.Patience, 10*time.Millisecond)
	}()
	status, stdout, stderr := demo(ctx, "--brokers=PLAINTEXT://"+cluster.Brokers[0]+", ", "-topic", tp.Topic, "-duration", "0")
	require.Zero(t, status, stderr)
	assert.Contains(t, stdout, "consumer thread-1 tasks=1 lag=0 lead=40")
	last := sink.TakePoints()
	assert.Contains(t, last.Find(semconv.RecordsLag).Values(), 0.0)
	assert.NotEmpty(t, last.Find(semconv.TasksRevokedLatency))
	assert.EqualValues(t, 40, cluster.End(tp))
}

func TestFailuresTakeOneLine(t *testing.T) {
	cluster, down := suite.StartFake(t, suite.Setup{CreateTopics: true}), suite.StartFake(t, suite.Setup{})
	down.Gates[0].Drop()
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"-topic t -brokers " + cluster.Brokers[0], 1, `the topic "t" does not exist`},
		{"-topic t -brokers " + down.Brokers[0], 1, "cannot reach a Kafka broker at " + down.Brokers[0]},
		{"-topic t", 2, "give both -brokers and -topic"},
		{"-duration soon", 2, "such as 45s"},
		{"-duration 1s", 2, "3s or more"},
		{"orders", 2, "unexpected argument"},
	} {
		began := time.Now()
		status, stdout, stderr := demo(t.Context(), strings.Fields(c.args)...)
		assert.Equal(t, c.status, status, c.args)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, c.want)
		assert.Equal(t, 1, strings.Count(stderr, "\n"))
		assert.Less(t, time.Since(began), 10*time.Second)
	}
	assert.Empty(t, testkit.Must(cluster.Admin.ListTopics(t.Context()))(t))
}
