package suite

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// harmCases count what look-ups cost a cluster, at its brokers.
func harmCases() []Case {
	return []Case{
		{Name: "large batches are read once and within the budget", Waits: true, Run: largeBatches},
		{Name: "one connection for each leader and none after that", Setup: Setup{Brokers: 6}, Waits: true, Run: fewConnections},
		{Name: "a refused login is seldom tried again", Waits: true, Run: loginRefused},
		{Name: "a missing right is seldom asked for again", Waits: true, Run: rightMissing},
		{Name: "connecting takes longer than a look-up's first deadline", Waits: true, Run: slowConnections},
		{Name: "nothing is looked up for a provider that records nothing", Waits: true, Run: nothingRecords},
		{Name: "a paused partition whose age is known is not read", Needs: Pause, Run: pausedIsNotRead},
	}
}

// uncollected is a provider that says that it records nothing, as one does whose
// views keep only a few metrics. Look-ups then begin with its first collection.
type uncollected struct{ metric.MeterProvider }

type uncollectedMeter struct{ metric.Meter }

func (p uncollected) Meter(name string, opts ...metric.MeterOption) metric.Meter {
	return uncollectedMeter{p.MeterProvider.Meter(name, opts...)}
}

func (uncollectedMeter) Int64Gauge(string, ...metric.Int64GaugeOption) (metric.Int64Gauge, error) {
	return noop.Int64Gauge{}, nil
}

// WithLateLookUps lets the application connect alone: look-ups begin with the scene's first collection.
// Later connections are then ours, given timeouts that a busy machine does not miss.
func (s *Scene) WithLateLookUps(cfg Config) Config {
	cfg.Unhurried = true
	cfg.Options = s.Options(otelkafka.WithMeterProvider(uncollected{s.Reader.Provider()}))
	return cfg
}

func (s *Scene) count(keys ...kmsg.Key) *kfake.FaultHandle {
	return s.Fake.Fault(kfake.Fault{Keys: keys, Count: -1, Observe: true})
}

// Refreshes waits for n refreshes, whose look-ups are answered.
func (s *Scene) Refreshes(n int) {
	for range n {
		s.Refreshed()
	}
}

func largeBatches(s *Scene) {
	const partitions, records, recordBytes = 4, 100, 30_000
	const batchBytes = records * recordBytes
	tps := s.CreateTopic(s.NewName(), map[string]string{"max.message.bytes": "10000000"}, make([]int, partitions)...)
	producer := s.NewClient(kgo.ProducerBatchMaxBytes(2*batchBytes), kgo.ManualFlushing())
	for _, tp := range tps {
		for _, r := range Incompressible(tp, records, recordBytes) {
			producer.Produce(s.T.Context(), r, nil)
		}
		require.NoError(s.T, producer.Flush(s.Context()))
	}
	began := time.Now()
	c := s.Open(s.Config(tps...))
	withinBudget := func() {
		peeked := s.Gates[0].PeekedBytes()
		refreshes := int(time.Since(began) / Refresh())
		assert.LessOrEqual(s.T, peeked, (refreshes+1)*lookup.BudgetBytes+batchBytes)
	}
	for range 20 { // a slow handler
		r := s.Take(c, 1)[0]
		s.Refreshes(2)
		assert.Len(s.T, s.Reader.Collect().Find(semconv.RecordsLagTime, semconv.Partition(r.Partition)), 1)
		withinBudget()
	}
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		withinBudget()
		assert.Len(t, points.Find(semconv.RecordsLagTime), partitions)
	})
	// librdkafka cannot be told to make one Fetch, and now and then gets a batch that it is not asked to show.
	spare := map[bool]int{true: 2}[s.Adapter.HidesBatches]
	assert.LessOrEqual(s.T, s.Gates[0].PeekedBytes()/batchBytes, partitions+spare, "batches read")
}

func fewConnections(s *Scene) { countConnections(s.T, s) }

// countConnections tells t if look-ups keep too many connections, or go on making new ones.
func countConnections(t assert.TestingT, s *Scene) {
	const leaders = 3
	tps := s.CreateTopic(s.NewName(), nil, make([]int, 2*leaders)...)
	for _, tp := range tps {
		require.NoError(s.T, s.Fake.MoveTopicPartition(tp.Topic, tp.Partition, tp.Partition%leaders))
	}
	s.connect(s.Brokers) // The first client knows the old leaders.
	produce := func() {
		for _, tp := range tps {
			s.Produce(tp, 1)
		}
	}
	produce()
	c := s.Open(s.WithLateLookUps(s.Config(tps...)))
	s.Take(c, len(tps))
	bare := s.Connections()

	peeks := s.countPeeks()
	restBetweenBatches := func() {
		before := peeks.Hits() // A leader can be peeked at before the last record is written.
		produce()
		s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
			Check(t, points, Lag(slices.Repeat([]float64{1}, len(tps))...))
			assert.GreaterOrEqual(t, peeks.Hits(), before+leaders)
		})
		s.Refreshes(3)
		s.Take(c, len(tps))
	}
	restBetweenBatches()
	settled := s.Connections()
	for range 3 {
		restBetweenBatches()
	}
	besides := 2 // the coordinator, and a broker for metadata
	if s.Adapter.AsksController {
		besides++
	}
	// confluent's look-ups check on a broker whose answer is late with a dial that sends nothing and is closed at once.
	last := s.Connections()
	assert.Equal(t, settled.Used, last.Used, "new connections")
	if testkit.OnFakeClock() {
		assert.Equal(t, settled.Dialled, last.Dialled, "new dials")
	}
	most := bare.Open + leaders + besides
	for ctx := s.Context(); s.Connections().Open > most && !testkit.OnFakeClock() && ctx.Err() == nil; {
		s.Refreshed()
	}
	assert.LessOrEqual(t, min(last.Open, s.Connections().Open), most, "open connections")
}

// Watches returns when the scene has been collected from for that long.
func (s *Scene) Watches(d time.Duration, wants ...Want) {
	began := time.Now()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		Check(s.T, points, wants...)
		assert.Greater(t, time.Since(began), d)
	})
}

// TriesSince is how often a look-up may have been tried that is always refused.
// The first wait is a refresh interval and at least 1 s, and each is four times the last.
func TriesSince(began time.Time) (tries int) {
	for waited, wait := time.Duration(0), max(Refresh(), time.Second); waited <= time.Since(began); waited, wait = waited+wait, 4*wait {
		tries++
	}
	return tries
}

func loginRefused(s *Scene) {
	errs := s.Faulty()
	tp := s.Log(10)
	cfg := s.WithLateLookUps(s.Config(tp))
	cfg.Token = func() string { return "mine" }
	var revoked atomic.Bool
	refusals := s.RequireToken(func() string { return map[bool]string{false: "mine", true: "another"}[revoked.Load()] })
	c := s.Open(cfg)
	c.Attend() // It gives the token.
	s.Take(c, 4)

	revoked.Store(true)
	began := time.Now()
	s.Watches(Intervals(40))
	assert.Positive(s.T, refusals.Load())
	assert.LessOrEqual(s.T, int(refusals.Load()), TriesSince(began)+3, "of 40 refreshes; the first round logs in for each kind of look-up")
	assert.NotEmpty(s.T, errs.Containing("the login failed"))

	revoked.Store(false)
	s.Refreshed()
	s.Soon(Lag(6), Lead(4))
}

func rightMissing(s *Scene) {
	errs := s.Faulty()
	denials := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Count: -1, Err: kerr.TopicAuthorizationFailed})
	tp, began := s.Log(10), time.Now()
	s.Consume(tp, 4)
	s.Soon(Lag(6), Lead(4), Assigned(1))
	s.Watches(Intervals(40), Lag(6), Assigned(1), Of(semconv.RecordsLeadTime))
	assert.LessOrEqual(s.T, denials.Hits(), TriesSince(began), "of 40 refreshes")
	assert.Len(s.T, errs.Containing("the right DescribeConfigs on topic", tp.Topic), 1)
}

func slowConnections(s *Scene) {
	s.Faulty()
	s.Take(s.Open(s.WithLateLookUps(s.Config(s.Log(10)))), 4)
	s.Gates[0].DelayConnections(lookup.Deadline + time.Second)
	before := s.Gates[0].Dials()
	s.Refreshed()
	s.Soon(Lag(6), Lead(4))
	assert.LessOrEqual(s.T, s.Gates[0].Dials()-before, 6, "no connection is given up half made")
}

func nothingRecords(s *Scene) {
	cfg := s.Config(s.Log(10))
	cfg.Options = s.Options(otelkafka.WithMeterProvider(noop.NewMeterProvider()))
	// No client sends these by itself.
	lookUps, peeks, heartbeats := s.count(kmsg.DescribeConfigs, kmsg.DescribeGroups), s.countPeeks(), s.count(kmsg.Heartbeat)
	s.Take(s.Open(cfg), 4)
	offsets, before := s.count(kmsg.ListOffsets, kmsg.Metadata), heartbeats.Hits()
	testkit.Eventually(s.T, func(t *assert.CollectT) { assert.Greater(t, heartbeats.Hits(), before+10) }) // That takes six refresh intervals or more.
	assert.LessOrEqual(s.T, offsets.Hits(), 1, "a client may renew its metadata")
	assert.Zero(s.T, lookUps.Hits()+peeks.Hits())
}

func pausedIsNotRead(s *Scene) {
	tp, stamp := s.aged(anHour, 10, time.Minute)
	c := s.Open(s.WithLateLookUps(s.Config(tp)))
	s.Take(c, 4)
	c.Pause(tp)
	peeks := s.countPeeks()
	s.soonLagTime(stamp)
	s.Refreshes(5)
	assert.Zero(s.T, peeks.Hits())
}
