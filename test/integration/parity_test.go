//go:build integration

package integration

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// callbackTolerance is how far apart, in milliseconds, the two clients may time the same listener.
const callbackTolerance = 100.0

func runJava(t *testing.T, class string, args ...string) *javaProgram {
	p := testkit.Must(startJava(class, args...))(t)
	t.Cleanup(p.stop)
	return p
}

// pair is a Go consumer and the Java one, on one topic in two groups.
type pair struct {
	*suite.Scene
	java      *javaProgram
	javaGroup string
	consumer  suite.Consumer
	tp        fetch.TopicPartition
	taken     int
}

func (p *pair) tell(words ...any) []string {
	p.T.Helper()
	line := fmt.Sprintln(words...)
	return p.java.ask(p.T, line[:len(line)-1])
}

// open starts both. Their assigned callbacks take listener, and the revoked ones twice that.
func (p *pair) open(tp fetch.TopicPartition, readCommitted bool, listener time.Duration) {
	cfg := p.Config(tp)
	cfg.ReadCommitted = readCommitted
	if listener > 0 {
		cfg.OnCallback = func(kind string, _ int) {
			time.Sleep(map[string]time.Duration{"assigned": listener, "revoked": 2 * listener}[kind])
		}
	}
	p.tp, p.consumer, p.javaGroup = tp, p.Open(cfg), cmp.Or(p.javaGroup, suite.UniqueName())
	p.tell("open", p.javaGroup, tp.Topic, map[bool]string{true: "read_committed", false: "read_uncommitted"}[readCommitted], listener.Milliseconds())
	p.T.Cleanup(func() { p.tell("close") })
}

func (p *pair) take(n int) {
	var offsets []string
	for _, r := range p.Take(p.consumer, n) {
		offsets = append(offsets, strconv.FormatInt(r.Offset, 10))
	}
	require.Equal(p.T, p.tell("take", n), offsets)
	p.taken += n
}

// javaMetrics leaves out the totals over all topics, which we do not have.
func (p *pair) javaMetrics() otelkafkatest.Points {
	return slices.DeleteFunc(p.java.metrics(p.T), func(point otelkafkatest.Point) bool {
		return point.Name == semconv.RecordsConsumedTotal && point.Tag(semconv.TopicKey) == ""
	})
}

// agree checks that Java has the given lag, and waits until we have Java's values.
func (p *pair) agree(lag float64) {
	p.T.Helper()
	java := p.javaMetrics()
	require.Equal(p.T, []float64{lag}, java.Find(semconv.RecordsLag).Values(), "Java's lag")
	p.Soon(suite.Lag(lag), suite.Lead(suite.Value(p.T, java.Find(semconv.RecordsLead))),
		suite.Assigned(suite.Value(p.T, java.Find(semconv.AssignedPartitions))))
}

// finish takes the last n records and compares the totals too. Java adds to its
// total only when it has used up a whole response. extra is what only the Go
// application was handed.
func (p *pair) finish(n, extra int) {
	p.T.Helper()
	p.take(n)
	p.Take(p.consumer, extra)
	want := []float64{float64(p.taken)}
	for ctx := p.Context(); ctx.Err() == nil; p.tell("idle") {
		java := p.javaMetrics()
		if slices.Equal(java.Find(semconv.RecordsConsumedTotal).Values(), want) && slices.Equal(java.Find(semconv.RecordsLag).Values(), []float64{0}) {
			break
		}
	}
	p.agree(0)
	p.Soon(suite.Of(semconv.RecordsConsumedTotal, suite.Value(p.T, p.javaMetrics().Find(semconv.RecordsConsumedTotal))+float64(extra)))
}

type script struct {
	name  string
	needs suite.Feature
	play  func(p *pair)
}

var scripts = []script{
	{name: "a backlog in steps", play: func(p *pair) {
		p.open(p.Log(1000), false, 0)
		for _, step := range [][2]int{{1, 999}, {299, 700}, {650, 50}} {
			p.take(step[0])
			p.agree(float64(step[1]))
		}
		p.finish(50, 0)
	}},
	{name: "deleted records", play: func(p *pair) {
		tp := p.Log(100)
		p.DeleteRecords(tp, 20)
		p.open(tp, false, 0)
		p.take(30)
		p.agree(50)
		p.finish(50, 0)
	}},
	{name: "committed, aborted and open transactions", play: transactions},
	{name: "an open transaction, uncommitted", play: func(p *pair) {
		tp := p.Log(50)
		p.Transaction(tp, 400)
		p.open(tp, false, 0)
		p.take(50)
		p.agree(400)
		p.finish(400, 0)
	}},
	{name: "the highest lag and lowest lead of several partitions", play: extremes},
	{name: "a compacted topic", play: compacted},
	{name: "a seek", needs: suite.Seek, play: func(p *pair) {
		p.open(p.Log(100), false, 0)
		p.take(80)
		p.agree(20)
		p.consumer.Seek(p.tp, 10)
		p.Soon(suite.Lag(90))
		p.tell("seek", 10)
		p.take(1)
		p.agree(89)
		p.finish(89, 0)
	}},
	{name: "a rebalance with a slow listener", play: slowListener},
	{name: "a stalled consumer differs", play: func(p *pair) {
		p.open(p.Log(20), false, 0)
		p.take(10)
		p.agree(10)
		p.Produce(p.tp, 5000)
		p.DeleteRecords(p.tp, 30)
		p.Soon(suite.Lag(5010), suite.Lead(-20))
		suite.Check(p.T, p.javaMetrics(), suite.Lag(10), suite.Lead(10)) // frozen at the last poll
	}},
}

func transactions(p *pair) {
	tp := p.Log(0)
	p.Transaction(tp, 5)(kgo.TryCommit)
	p.Transaction(tp, 5)(kgo.TryAbort)
	p.Transaction(tp, 400)
	p.open(tp, true, 0)
	p.take(3)
	p.agree(9)
	if p.Adapter.DeliversMarkers {
		p.finish(2, 7) // two markers and five aborted records
		return
	}
	p.finish(2, 0)
}

func compacted(p *pair) {
	tp := p.CreateTopic(suite.UniqueName(), map[string]string{
		"cleanup.policy": "compact", "segment.ms": "1000", "min.cleanable.dirty.ratio": "0",
	}, 0)[0]
	records := suite.Records(tp, 1000)
	for _, r := range records {
		r.Timestamp = time.Now().Add(-time.Minute)
	}
	p.Send(p.Client, records)
	p.Produce(tp, 1) // Its later timestamp closes the first segment.
	testkit.Eventually(p.T, func(t *assert.CollectT) {
		reader := p.NewClient(kgo.ConsumeTopics(tp.Topic))
		defer reader.Close()
		first := reader.PollRecords(p.Context(), 1).Records()
		require.Len(t, first, 1)
		assert.EqualValues(t, 990, first[0].Offset)
	})
	p.open(tp, false, 0)
	p.take(4)
	p.agree(7)
	p.finish(7, 0)
	p.Refreshed()
	p.Now(suite.Expired(0))
}

func slowListener(p *pair) {
	p.open(p.CreateTopic(suite.UniqueName(), nil, 1, 0)[0], false, 300*time.Millisecond)
	p.take(1)
	require.NoError(p.T, p.consumer.Commit(p.Context()))
	p.tell("commit")
	for _, group := range []string{p.Group, p.javaGroup} {
		p.NewClient(kgo.ConsumerGroup(group), kgo.ConsumeTopics(p.tp.Topic), kgo.Balancers(kgo.RangeBalancer()), kgo.DisableAutoCommit())
	}
	java := p.javaMetrics()
	for ctx := p.Context(); java.Find(semconv.RebalanceTotal)[0].Value < 2 && ctx.Err() == nil; java = p.javaMetrics() {
		p.tell("idle")
	}
	p.tell("idle")
	java = p.javaMetrics()
	suite.Check(p.T, java, suite.Assigned(1), suite.Of(semconv.RebalanceTotal, 2))
	p.Attending = []suite.Consumer{p.consumer}
	p.Soon(suite.Assigned(1), suite.Of(semconv.RebalanceTotal, 2), suite.Of(semconv.TasksCallbackActiveTime))

	if slices.Contains(p.Adapter.Lacks, suite.Callbacks) {
		return
	}
	ours := p.Reader.Collect()
	for _, name := range []string{"assigned-latency-avg", "assigned-latency-max", "revoked-latency-avg", "revoked-latency-max"} {
		tolerance := callbackTolerance
		if p.Adapter.Name == "sarama" {
			tolerance += 150 // Its revoke includes the drain, which waits for a fetch of 100 ms.
		}
		assert.InDelta(p.T, suite.Value(p.T, java.Find("partition-"+name)), suite.Value(p.T, ours.Find("tasks-"+name)), tolerance, name)
	}
}

func TestParityWithTheJavaConsumer(t *testing.T) {
	brokers := realKafka(t).Brokers
	java := runJava(t, "Reference", brokers[0])
	for _, adapter := range adapters() {
		for _, s := range scripts {
			if !slices.Contains(adapter.Lacks, s.needs) {
				t.Run(adapter.Name+"/"+s.name, func(t *testing.T) {
					s.play(&pair{Scene: suite.NewScene(t, adapter, suite.Connect(t, brokers)), java: java})
				})
			}
		}
	}
}
