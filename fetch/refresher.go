package fetch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/lanes"
)

// refresher decides what to look up and when. It never waits for an answer.
type refresher struct {
	*Tracker
	source   Source
	interval time.Duration // 0 when there are no look-ups
	lanes    *lanes.Lanes
	woken    chan struct{}

	peeked map[int32]bool // the brokers read from in this refresh; guarded by mu
}

// lookUpState is the refresher's part of a partition.
type lookUpState struct {
	due       bool // wants a look-up that has not begun
	unsampled bool // has had no sample in this refresh
	answered  bool // start and end come from a look-up

	located   bool // its topic has been asked about
	hasLeader bool
	leader    int32
	topicID   [16]byte
	locatedAt time.Duration
	log       uint32 // counts the logs that have had this partition's name
}

func newRefresher(ctx context.Context, t *Tracker, source Source) *refresher {
	r := &refresher{
		Tracker: t, source: source, lanes: lanes.New(ctx, t.set.Report),
		woken: make(chan struct{}, 1), peeked: map[int32]bool{},
	}
	if source.Offsets != nil {
		r.interval = t.set.Config.RefreshInterval
	}
	if !t.set.Config.RecordLookups {
		r.source.Peek = nil
	}
	return r
}

func (r *refresher) wake() {
	select {
	case r.woken <- struct{}{}:
	default:
	}
}

func (r *refresher) run(ctx context.Context) {
	var ticks <-chan time.Time
	if r.interval > 0 {
		ticker := time.NewTicker(r.interval)
		defer ticker.Stop()
		ticks = ticker.C
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			r.mu.Lock()
			clear(r.peeked)
			r.mu.Unlock()
			r.round(true)
		case <-r.woken:
			r.round(false)
		}
	}
}

// round looks up every partition, or only those that are due.
func (r *refresher) round(every bool) {
	r.sync()
	if r.interval == 0 {
		return
	}
	if r.source.Discover != nil {
		r.discover(r.wakeUnless(every))
	}

	now := r.set.Now()
	unlocated := false
	asking := r.lanes.Busy(retentionTask, nil) // Its answer may come while the topics are gathered.
	dueAt, unsure := map[int32][]*partition{}, map[string]*topic{}
	r.eachPartition(func(p *partition) {
		if r.unconfirmed(p) {
			return
		}
		if every {
			if p.unsampled {
				p.sample(now, r.set.Config.Window) // The last look-up failed or hangs.
			}
			p.due, p.unsampled = true, true
		}
		unlocated = unlocated || !p.located
		if p.due && (p.hasLeader || r.source.Topics == nil) {
			if dueAt[p.leader] = append(dueAt[p.leader], p); !asking && now >= p.topic.askAt {
				unsure[p.Topic] = p.topic
			}
		}
	})
	r.askRetention(unsure)
	if r.source.Topics != nil && (every || unlocated) {
		r.locate(r.wakeUnless(!unlocated))
	}
	for broker, partitions := range dueAt {
		task := fmt.Sprintf("list offsets at broker %d", broker)
		if !r.lanes.Busy(task, r.wake) {
			r.lanes.Go(task, r.askBounds(broker, partitions))
		}
	}
}

// wakeUnless returns what to do when a busy lane comes free: nothing, if the
// work can wait for the next refresh.
func (r *refresher) wakeUnless(canWait bool) func() {
	if canWait {
		return nil
	}
	return r.wake
}

func (r *refresher) discover(retry func()) {
	const task = "find the assignment"
	if r.lanes.Busy(task, retry) {
		return
	}
	r.lanes.Go(task, func(ctx context.Context) error {
		changed, err := r.source.Discover(ctx)
		if changed {
			r.wake()
		}
		return err
	})
}

// locate looks up the leaders. The ones last known are used meanwhile.
func (r *refresher) locate(retry func()) {
	const task = "find partition leaders"
	if r.lanes.Busy(task, retry) {
		return
	}
	asked := map[string][]*partition{}
	r.eachPartition(func(p *partition) {
		p.located = true
		asked[p.Topic] = append(asked[p.Topic], p)
	})
	if len(asked) == 0 {
		return
	}
	r.lanes.Go(task, func(ctx context.Context) error {
		began := r.set.Now()
		topics, err := r.source.Topics(ctx, slices.Sorted(maps.Keys(asked)))
		changed := false
		for _, answer := range topics {
			partitions := asked[answer.Name]
			r.inStrides(len(partitions), func(i int) { changed = partitions[i].locate(answer, began) || changed })
		}
		if changed {
			r.wake()
		}
		return err
	})
}

// locate applies the answer about p's topic, and reports whether that makes p due.
func (p *partition) locate(answer Topic, began time.Duration) (due bool) {
	if answer.Missing {
		p.forgetLog()
		p.hasLeader = false
		return false
	}
	if answer.ID != [16]byte{} {
		if p.topicID != [16]byte{} && p.topicID != answer.ID {
			p.forgetLog()
			// Offset 0 is in any log, and a position that has moved lately may be in the new one.
			p.foreign, due = p.movedAt <= p.locatedAt && p.handed.after(At(0)), true
		}
		p.topicID = answer.ID
	}
	p.locatedAt = began
	if leader, ok := answer.Leaders[p.Partition]; ok && leader >= 0 && (!p.hasLeader || leader != p.leader) {
		p.leader, p.hasLeader, due = leader, true, true
	}
	p.due = p.due || due
	return due
}
