package fetch

import (
	"runtime"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/coarse"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/stack"
)

// stride is how many partitions a long pass handles before it lets polls in.
const stride = 256

// consumer is all that is known of one consumer. Three parties share it: the
// application through the [Tracker], the [refresher] with its look-ups, and
// collections, which only read.
type consumer struct {
	// These never change.
	set          *instrument.Set
	clock        *coarse.Clock // for polls, with the origin of set
	settings     partition.Settings
	tags         []metric.ObserveOption
	claims       func(into []Claim) ([]Claim, bool) // nil if the Tracker is told its partitions
	claimsCaller report.Caller[claimList]
	asksTopics   bool
	messaging    *messaging.Client // nil without the messaging metrics
	woken        chan struct{}     // asks the refresher for a round

	rounds atomic.Uint64 // that the refresher has ended
	poller stack.Caller  // of the polls

	// syncing is a lock that keeps an older reading of the claims from undoing a newer one. The
	// refresher and its look-ups take it before mu, and the application never does. It is held during
	// a wait, so it is a channel: a goroutine that waits for a mutex stops the clock of testing/synctest.
	syncing chan struct{}
	syncs   uint64

	// mu guards the rest, and every partition and topic. It is never held
	// during a call to the Source, the SDK or an error handler.
	mu         stateLock
	run        run
	assignment assignment
	activity   activity
	silence    silence
	contact    contact
	past       past
	forecast   forecast

	// closed freezes the totals, which have been handed on.
	closed bool

	// explicit says that ownership is told, not inferred from polls.
	explicit bool

	// serial numbers the application's polls, seeks and pauses, so that a claim
	// that was read before one is known to be older.
	serial uint64

	// revokedSinceClaims is filled by Tracker.Revoked, and cleared by the
	// refresher before it reads the claims, which may still list these.
	revokedSinceClaims map[TopicPartition]bool
}

func newConsumer(set *instrument.Set, source Source) *consumer {
	cfg := &set.Config
	lookUps := source.Offsets != nil && cfg.RefreshInterval > 0
	c := &consumer{
		set: set, clock: coarse.NewClock(set.At(0)),
		settings: partition.Settings{
			Began:   partition.TimestampOf(set.At(0)),
			Refresh: cfg.RefreshInterval, LookUps: lookUps, Peeks: lookUps && source.Peek != nil && cfg.RecordLookups,
			CommitLookUps:      cfg.RefreshInterval > 0 && source.Commits != nil,
			ProducerTimestamps: source.ProducerTimestamps, PassesMarkers: source.PassesMarkers,
		},
		tags:               instrument.Observing(cfg.ClientTags()),
		claims:             source.Claims,
		asksTopics:         source.Topics != nil,
		syncing:            make(chan struct{}, 1),
		claimsCaller:       report.Caller[claimList]{Report: set.Report, Task: "read the assignment"},
		woken:              make(chan struct{}, 1),
		explicit:           source.Claims != nil,
		revokedSinceClaims: map[TopicPartition]bool{},
	}
	c.mu.consumer = c
	c.assignment = assignment{set: set, settings: &c.settings, byName: map[string]*topic{}}
	return c
}

func (c *consumer) wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

// own returns the partition tp, adding it if need be, or nil if tp names none.
// The caller holds the lock, as for the two methods below.
func (c *consumer) own(tp TopicPartition) *ownedPartition {
	p := c.assignment.find(tp)
	if p == nil && tp.wellFormed() {
		now := c.set.Now()
		p = c.assignment.add(tp, now)
		c.past.assigned(now)
	}
	return p
}

// findOrExpect is for the application's calls, which may come before the claims list their partition.
func (c *consumer) findOrExpect(tp TopicPartition) *ownedPartition {
	if c.claims != nil {
		return c.own(tp)
	}
	return c.assignment.find(tp)
}

// carryOut does what an event of p's state asks for.
func (c *consumer) carryOut(p *ownedPartition, effects partition.Effects, now time.Duration) {
	if !c.closed {
		c.countLost(p, effects.Lost)
		p.followRestore(now)
	}
	p.due = p.due || effects.LookUp
	if effects.Sample {
		p.sample(1, now, c.set.Config.Window)
	}
	if effects.DropSamples {
		p.samples = samples{}
	}
}

// inStrides calls step for 0 to n-1 under the lock, releasing it now and then.
func (c *consumer) inStrides(n int, step func(i int)) {
	for from := 0; from < n; from += stride {
		if from > 0 {
			runtime.Gosched()
		}
		c.locked(func() {
			for i := from; i < min(from+stride, n); i++ {
				step(i)
			}
		})
	}
}

func (c *consumer) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// eachPartition calls step under the lock for each owned partition.
func (c *consumer) eachPartition(step func(p *ownedPartition)) { c.eachPartitionWith(nil, step) }

// eachPartitionWith is eachPartition with a buffer, which it returns for reuse.
func (c *consumer) eachPartitionWith(buffer []*ownedPartition, step func(p *ownedPartition)) []*ownedPartition {
	c.locked(func() { buffer = append(buffer[:0], c.assignment.all...) })
	c.inStrides(len(buffer), func(i int) {
		if !buffer[i].revoked() {
			step(buffer[i])
		}
	})
	clear(buffer)
	return buffer
}
