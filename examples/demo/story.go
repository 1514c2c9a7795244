package main

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// The story is told in beats, which are seconds unless -duration changes them.
const (
	storyBeats = 30

	// stuckBeats stands for the 5 minutes after which a step counts as stuck.
	stuckBeats = 5

	billingGroup = "billing"
)

type story struct {
	*workers
	beat         time.Duration
	metrics      otelkafka.Option
	say          func(string)
	cluster      *kfake.Cluster
	producer     *kgo.Client
	threads      []*thread
	tasks        []*billing // of each of threads
	stopShipping context.CancelFunc
	controllers  []*controller
	closers      []func()
}

type scene struct {
	beat int
	text string
	act  func() error
}

func (s *story) scenes() []scene {
	beats := func(n int) int64 { return int64(n) * int64(s.beat) }
	return []scene{
		{0, "shipping starts, and waits for billing's invoices", s.startShipping},
		{0, "billing's thread-1 takes all six partitions, and restores its state", s.join},
		{3, "thread-2 joins", s.join},
		{5, "thread-3 joins, and thread-1 is slow to give up a task", func() error {
			s.threads[0].revokeDelay.Store(beats(3))
			return s.join()
		}},
		{10, "the coordinator evicts thread-2, which loses its tasks", func() error { return s.evict(1) }},
		{12, "thread-1's worker gets stuck on one order: its lag stays 0, and the record and the line of code are named", func() error {
			// If thread-2 were still rejoining, the stuck worker would hold up a callback, and so the poll loop.
			for s.tasks[1].isEvicted() && s.ctx.Err() == nil {
				pause(s.ctx, s.beat/10)
			}
			s.tasks[0].hang.Store(beats(7))
			return nil
		}},
		{14, "thread-3 stops polling, and the seconds until it loses data run down", func() error {
			s.threads[2].stall.Store(beats(12))
			return nil
		}},
		{19, "the worker goes on, but the active controller gets stuck on one event", func() error {
			s.activeController().stall.Store(beats(7))
			return nil
		}},
		{21, "shipping dies: its own metrics end, and the view from outside goes on", func() error {
			s.stopShipping()
			return nil
		}},
		{23, "retention has passed thread-3: its lead is negative", nil},
		{26, "the controller and thread-3 go on, and thread-3 counts what expired", nil},
	}
}

func playStory(ctx context.Context, beat time.Duration, metrics otelkafka.Option, say func(string)) (application, error) {
	s := &story{workers: newWorkers(ctx), beat: beat, say: say, metrics: metrics}
	if err := s.setStage(); err != nil {
		s.Close()
		return nil, err
	}
	s.Go(s.produce)
	s.Go(s.play)
	return s, nil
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

// start runs a thread until ctx ends.
func (s *story) start(ctx context.Context, name, group, topic string, tasks tasks) (*thread, error) {
	t, err := newThread(name, topic, tasks, append(s.connection(),
		kgo.ConsumerGroup(group), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.HeartbeatInterval(s.beat/4),
	), s.options()...)
	if err == nil {
		s.Go(func() { t.run(ctx, func(error) {}) }) // The story causes its errors.
	}
	return t, err
}

func (s *story) startShipping() error {
	var ctx context.Context
	ctx, s.stopShipping = context.WithCancel(s.ctx)
	_, err := s.start(ctx, "shipping", "shipping", invoices, reading{commits: true})
	return err
}

func (s *story) join() error {
	tasks := &billing{story: s, name: "thread-" + strconv.Itoa(len(s.threads)+1), stores: map[int32]map[string]int{}}
	if len(s.threads) == 0 {
		tasks.restoreDelay.Store(int64(s.beat / 8))
	}
	t, err := s.start(s.ctx, tasks.name, billingGroup, orders, tasks)
	s.threads, s.tasks = append(s.threads, t), append(s.tasks, tasks)
	return err
}

func (s *story) evict(thread int) error {
	s.tasks[thread].setEvicted(true)
	member, _ := s.threads[thread].client.GroupMetadata()
	req := kmsg.NewPtrLeaveGroupRequest()
	req.Group, req.Members = billingGroup, []kmsg.LeaveGroupRequestMember{{MemberID: member}}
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
