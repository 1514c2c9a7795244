package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// The story is told in beats, which are seconds unless -duration changes them.
const (
	storyBeats     = 30
	retentionBeats = 8

	storyTopic      = "orders"
	storyGroup      = "billing"
	storyPartitions = 6
)

type story struct {
	*workers
	beat        time.Duration
	metrics     otelkafka.Option
	say         func(string)
	cluster     *kfake.Cluster
	producer    *kgo.Client
	threads     []*thread
	controllers []*controller
	closers     []func()
}

type scene struct {
	beat int
	text string
	act  func() error
}

func (s *story) scenes() []scene {
	beats := func(n int) int64 { return int64(n) * int64(s.beat) }
	return []scene{
		{0, "thread-1 joins and takes all six partitions", s.join},
		{2, "thread-2 joins", s.join},
		{5, "thread-3 joins, and thread-1 is slow to give up a task", func() error {
			s.threads[0].revokeDelay.Store(beats(3))
			return s.join()
		}},
		{10, "the coordinator evicts thread-2, which loses its tasks", func() error { return s.evict(s.threads[1]) }},
		{12, "the active controller's loop gets stuck on one event", func() error {
			s.activeController().stall.Store(beats(7))
			return nil
		}},
		{14, "thread-3 stalls: its lag grows, and the seconds until loss run down", func() error {
			s.threads[2].stall.Store(beats(12))
			return nil
		}},
		{19, "the controller gets going again, and works off its queue", nil},
		{23, "retention has passed thread-3: its lead is negative", nil},
		{26, "thread-3 resumes, and counts the records that expired", nil},
	}
}

func playStory(ctx context.Context, beat time.Duration, metrics otelkafka.Option, say func(string)) (application, error) {
	s := &story{
		workers: newWorkers(ctx), beat: beat, say: say, metrics: metrics,
	}
	if err := s.setStage(); err != nil {
		s.Close()
		return nil, err
	}
	s.Go(s.produce)
	s.Go(s.play)
	return s, nil
}

// options shorten the usual times to suit a story of half a minute.
func (s *story) options() []otelkafka.Option {
	return []otelkafka.Option{s.metrics, otelkafka.WithRefreshInterval(s.beat / 2), otelkafka.WithWindow(3 * s.beat)}
}

func (s *story) setStage() (err error) {
	if s.cluster, err = kfake.NewCluster(kfake.NumBrokers(3)); err != nil {
		return fmt.Errorf("start the in-process cluster: %w", err)
	}
	s.onClose(s.cluster.Close)
	retention := strconv.FormatInt((retentionBeats * s.beat).Milliseconds(), 10)
	if err := s.cluster.CreateTopic(storyTopic, storyPartitions, map[string]string{"retention.ms": retention}); err != nil {
		return fmt.Errorf("create the topic: %w", err)
	}
	s.producer, err = kgo.NewClient(kgo.SeedBrokers(s.cluster.ListenAddrs()...), kgo.ClientID("cluster"), kgo.DisableClientMetrics(),
		kgo.DefaultProduceTopic(storyTopic), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	if err != nil {
		return err
	}
	s.onClose(s.producer.Close)
	watcher, err := otelkgo.WatchGroups(s.producer, s.options()...)
	if err != nil {
		return err
	}
	s.onClose(func() { _ = watcher.Close() }) // The demo is ending.
	return s.startControllers()
}

func (s *story) play() {
	began := time.Now()
	for _, scene := range s.scenes() {
		pause(s.ctx, time.Until(began.Add(time.Duration(scene.beat)*s.beat)))
		if s.ctx.Err() != nil {
			return
		}
		s.say(scene.text)
		if scene.act == nil {
			continue
		}
		if err := scene.act(); err != nil {
			s.say("the story stops here: " + err.Error())
			return
		}
	}
}

// produce writes 120 records a beat, and plays the brokers' retention timer.
func (s *story) produce() {
	for s.ctx.Err() == nil {
		for range 30 {
			s.producer.Produce(s.ctx, kgo.StringRecord("an order"), nil)
		}
		s.cluster.ApplyRetention()
		pause(s.ctx, s.beat/4)
	}
}

func (s *story) join() error {
	t, err := newThread("thread-"+strconv.Itoa(len(s.threads)+1), []kgo.Opt{
		kgo.SeedBrokers(s.cluster.ListenAddrs()...), kgo.ConsumerGroup(storyGroup), kgo.ConsumeTopics(storyTopic),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.HeartbeatInterval(s.beat / 4),
		kgo.AutoCommitInterval(time.Hour), // A commit that meets the eviction first would hide the loss.
		kgo.FetchMaxWait(max(s.beat/4, 10*time.Millisecond)), kgo.MetadataMinAge(s.beat / 4),
	}, s.options()...)
	if err != nil {
		return err
	}
	s.threads = append(s.threads, t)
	s.Go(func() { t.run(s.ctx, func(error) {}) }) // The story causes its errors.
	return nil
}

func (s *story) evict(t *thread) error {
	member, _ := t.client.GroupMetadata()
	req := kmsg.NewPtrLeaveGroupRequest()
	req.Group, req.Members = storyGroup, []kmsg.LeaveGroupRequestMember{{MemberID: member}}
	resp, err := req.RequestWith(s.ctx, s.producer)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.ErrorCode)
}

func (s *story) onClose(f func()) { s.closers = append(s.closers, f) }

func (s *story) Close() {
	s.workers.Close()
	for _, closeOne := range slices.Backward(s.closers) {
		closeOne()
	}
}
