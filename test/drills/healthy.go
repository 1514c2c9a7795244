package drills

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// healthyDrills are the scenes that must not page.
func healthyDrills() []Drill {
	behind := []string{lagTimeHigh}
	return []Drill{
		{Name: "keeping up", Play: func(s *Stage) {
			input, p := s.Busy(), s.Replica("a")
			p.Start(input, App{Handle: p.openOutput(false).send})
			s.Wait(aftermath)
		}},
		{Name: "keeping up with a pool", Play: func(s *Stage) {
			s.Start(s.Busy(), App{Workers: 4, Cost: time.Second})
			s.Wait(aftermath)
		}},
		{Name: "keeping up exactly once", Needs: suite.Seek, Live: true, Play: func(s *Stage) {
			s.exactlyOnce(nil)
			s.Wait(aftermath)
		}},
		{Name: "state is restored in the callback for 4 minutes", Needs: suite.Callbacks, Live: true, Play: func(s *Stage) {
			restore(s, 4*time.Minute, nil)
			s.Wait(aftermath)
		}},
		{Name: "state is restored in the callback for 11 minutes", Clients: []string{franzGo, sarama}, HeldBack: true, Play: func(s *Stage) {
			restore(s, 11*time.Minute, nil)
			s.Wait(aftermath)
		}},
		{Name: "one long poll is worked through", Clients: []string{franzGo}, HeldBack: true, AlsoBare: true, MayWarn: behind, Play: func(s *Stage) {
			input := s.backlog(4, 2500)
			s.Feed(input...)
			s.Start(input, App{PollSize: 10_000, Cost: 50 * time.Millisecond})
			s.Wait(aftermath)
		}},
		{Name: "a backlog is drained one partition at a time", HeldBack: true, AlsoBare: true, MayWarn: behind, Play: func(s *Stage) {
			s.Start(s.backlog(12, 1500), App{Cost: 50 * time.Millisecond})
			s.Wait(aftermath + 4*time.Minute)
		}},
		{Name: "each partition of a backlog takes 8 minutes", Clients: []string{franzGo}, HeldBack: true, AlsoBare: true, MayWarn: behind, Play: func(s *Stage) {
			s.Start(s.backlog(3, 9600), App{Cost: 50 * time.Millisecond})
			s.Wait(aftermath)
		}},
		{Name: "a pool drains a backlog from its queue", Clients: []string{franzGo}, HeldBack: true, AlsoBare: true, Play: func(s *Stage) {
			s.Start(s.backlog(4, 4800), App{Workers: 4, Cost: 200 * time.Millisecond})
			s.Wait(aftermath)
		}},
		{Name: "a restart after the last marker was deleted", MayWarn: []string{"KafkaOffsetsJumped"}, Play: restartAfterTheLastMarkerWasDeleted},
		{Name: "a large aborted transaction ends the log", Needs: suite.SkipsAborted, Play: largeAbort},
		{Name: "the broker stamps records that claim to be old", NeedsKafka: true, Play: func(s *Stage) {
			configs := retention(time.Hour)
			configs["message.timestamp.type"] = "LogAppendTime"
			input := s.Topic(1, configs)
			s.FeedWith(s.Cluster, func(r *kgo.Record) { r.Timestamp = time.Now().Add(-Scaled(3 * time.Hour)) }, input...)
			s.Produce(input[0], 10) // The consumer stays about that far behind.
			s.Start(input, App{Handle: inStepWithTheFeed(), PollSize: 1})
			s.Wait(aftermath)
		}},
		{Name: "a rolling restart", Play: func(s *Stage) {
			input := s.Busy()
			for _, app := range []*Running{s.Replica("a").Start(input, App{}), s.Replica("b").Start(input, App{})} {
				s.Wait(warmUp)
				app.Stop()
				s.Wait(30 * time.Second)
				s.Replica(app.Instance).Start(input, App{})
			}
			s.Wait(8 * time.Minute)
		}},
		{Name: "one seek back", Needs: suite.Seek, Play: seekBack},
		{Name: "a group was abandoned before the watcher started", Clients: []string{franzGo}, Play: abandonedGroup},
		{Name: "a group was abandoned, and all groups have a maximum delay", Clients: []string{franzGo}, EveryGroupsMaxDelay: 2 * time.Minute, Play: abandonedGroup},
		{Name: "a service is scaled to zero on a quiet topic", Play: func(s *Stage) {
			input := s.Topic(1, nil)
			s.Transaction(input[0], 5)(kgo.TryCommit)
			s.Incident(s.Start(input, App{}).Stop)
		}, MayWarn: []string{"KafkaMetricsGone"}},
		{Name: "offsets are kept elsewhere", HeldBack: true, AlsoBare: true, Warnings: []string{notCommitting}, Play: func(s *Stage) {
			s.Start(s.Busy(), App{NeverCommits: true})
			s.Wait(aftermath + 2*time.Minute)
		}},
		{Name: "offsets are kept elsewhere, beside an old commit", Clients: []string{franzGo, kafkaGo, confluent}, HeldBack: true, Warnings: []string{notCommitting}, Play: func(s *Stage) {
			input := s.backlog(3, 10)
			s.Feed(input...)
			s.Start(input, App{NeverCommits: true})
			s.Wait(aftermath + 2*time.Minute)
		}},
	}
}

// backlog creates a topic whose records all wait for the group, and starts the watcher.
func (s *Stage) backlog(partitions, records int) []fetch.TopicPartition {
	input := s.CreateTopic(s.NewName(), nil, slices.Repeat([]int{records}, partitions)...)
	for _, tp := range input {
		s.Commit(s.Group, tp, 0)
	}
	s.WatchFromOutside()
	return input
}

// restore reads a changelog of old rows inside the first assigned callback, while input waits.
// It calls beforeRow, unless that is nil.
func restore(s *Stage, lasts time.Duration, beforeRow func(context.Context, suite.Record) error) {
	const rows = 200
	changelog := s.CreateTopic(s.NewName(), map[string]string{"cleanup.policy": "compact"}, 0)[0]
	s.ProduceAt(changelog, rows, time.Now().Add(-24*time.Hour))
	input, p := s.backlog(3, 10), s.Replica("a")
	s.Feed(input...)

	cfg := p.Config(changelog.Topic)
	cfg.Options = append(cfg.Options, otelkafka.WithChangelog(true))
	restorer := testkit.Must(s.withoutGroup(cfg))(s.T)
	p.onExit(restorer.Close)
	readAll := sync.OnceFunc(func() {
		for read, began := 0, time.Now(); read < rows && p.ctx.Err() == nil; {
			if beforeRow != nil {
				_ = beforeRow(p.ctx, suite.Record{})
			}
			read += len(restorer.Poll(p.ctx, 1))
			pause(p.ctx, lasts*time.Duration(read)/rows-time.Since(began)*speed())
		}
	})
	p.Start(input, App{Configure: func(cfg *suite.Config) { cfg.OnCallback = func(string, int) { readAll() } }})
}

func largeAbort(s *Stage) {
	input := s.Topic(1, nil)
	// Unlike Kafka, kfake leaves the list of aborted transactions out of a response that is full.
	s.Fake.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if request, ok := req.(*kmsg.FetchRequest); ok {
			request.MaxBytes = math.MaxInt32
		}
		return nil, nil, false
	})
	s.Produce(input[0], 5)
	s.Start(input, App{Configure: func(cfg *suite.Config) { cfg.ReadCommitted = true }})
	s.Incident(func() { s.TransactionOf(suite.Incompressible(input[0], 2000, 10_000))(kgo.TryAbort) })
}

// seekBack reads the last two minutes again, once.
func seekBack(s *Stage) {
	var app atomic.Pointer[Running]
	var once sync.Once
	app.Store(s.Start(s.Busy(), App{Handle: func(_ context.Context, r suite.Record) error {
		if s.broken.Load() {
			once.Do(func() { app.Load().Consumer.Seek(r.TopicPartition, 0) })
		}
		return nil
	}}))
	s.Incident(nil)
}

func abandonedGroup(s *Stage) {
	input := s.CreateTopic(s.NewName(), retention(20*time.Minute), 1000, 1000)
	s.Commit(s.Group, input[0], 100)
	s.Commit(s.Group, input[1], 1000)
	s.DeleteRecords(input[0], 500)
	s.WatchFromOutside()
	s.Feed(input...)
	s.Wait(aftermath)
}

// inStepWithTheFeed returns a handler for one partition, which finishes each record at a fixed time, and so makes up for any stall.
// With a Cost of feedInterval there would be no time to spare, and slow commits would add up to a backlog that truly grows.
func inStepWithTheFeed() func(ctx context.Context, r suite.Record) error {
	began := sync.OnceValue(time.Now)
	return func(ctx context.Context, r suite.Record) error {
		pause(ctx, time.Duration(r.Offset+1)*feedInterval-time.Since(began())*speed())
		return nil
	}
}
