package instrument

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// Witness is one tracker's part in the facts of its client.
type Witness struct {
	// Describe adds what it knows. It may take the tracker's lock, and must not wait for anything else.
	// A client's process trackers are asked first and its adapter last, so that each can add to what those before it say.
	Describe func(c *verdict.Client, now time.Time)

	// The rest may be nil, and are called under the same terms.

	// Explain adds what it has on one of its client's problems: the latest error, or how to find the goroutine that is blocked.
	Explain func(p *verdict.Problem, leads *journal.Leads)

	// Finished adds how far its partitions' records are finished.
	Finished func(into Finished)

	// Group returns the partitions of a group that it watches.
	Group func(id string) []GroupPartition

	// Offsets is its part of [Offsets]. It returns false if yield has.
	Offsets func(maxAge time.Duration, yield func(*GroupOffsets) bool) bool
}

// Partition names a partition.
type Partition struct {
	Topic     string
	Partition int32
}

// Compare orders partitions by topic, and then by number.
func (p Partition) Compare(other Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Partition, other.Partition))
}

// Finished is how far the handlers of a client have come. The fetch tracker asks when it needs to know, so a record pays nothing for this.
type Finished map[Partition]Progress

// Progress is when a partition last had a record finished, and the highest offset of any.
type Progress struct {
	At      time.Time
	Highest int64
}

// Note keeps the further of two.
func (f Finished) Note(p Partition, progress Progress) {
	if old, known := f[p]; known {
		progress = Progress{verdict.Latest(old.At, progress.At), max(old.Highest, progress.Highest)}
	}
	f[p] = progress
}

// client is all the trackers of a Hub that have the same client tags. A change replaces it, so a decision needs no lock to read it.
type client struct {
	name      verdict.Name
	started   time.Time
	witnesses []*witness // in the order in which they are asked
}

type witness struct {
	Witness
	scope  identity.Scope
	config *config.Config
}

func (w *witness) turn() int {
	switch w.scope {
	case identity.Process:
		return -1
	case identity.Verdict:
		return 1
	default:
		return 0
	}
}

func nameOf(cfg *config.Config, scope identity.Scope) verdict.Name {
	own := attribute.NewSet(slices.Clone(cfg.Attributes)...)
	pairs := make([]string, 0, own.Len())
	for _, kv := range own.ToSlice() {
		pairs = append(pairs, fmt.Sprintf("%s=%v", kv.Key, kv.Value.AsInterface()))
	}
	return verdict.Name{ID: cfg.Client(), Group: cfg.GroupID, Attributes: strings.Join(pairs, ","), Watcher: scope == identity.GroupLag}
}

// limits are the longest that any of the client's trackers was given.
func (c *client) limits() (l verdict.Limits) {
	for _, w := range c.witnesses {
		given := Limits(w.config.Limits, verdict.Limits{})
		l.StuckAfter, l.MaxDelay, l.Chosen = max(l.StuckAfter, given.StuckAfter), max(l.MaxDelay, given.MaxDelay), l.Chosen || given.Chosen
		if w.scope == identity.Fetch || w.scope == identity.GroupLag {
			l.Refresh = w.config.RefreshInterval
		}
	}
	l.StuckAfter = cmp.Or(l.StuckAfter, verdict.DefaultStuckAfter)
	return l
}

// Limits returns base with the limits that were given.
func Limits(given config.Limits, base verdict.Limits) verdict.Limits {
	const century = 100 * 365 * 24 * time.Hour // keeps the arithmetic from overflowing
	if given.StuckAfter != nil {
		base.StuckAfter, base.Chosen = min(*given.StuckAfter, century/2), true
	}
	if given.MaxDelay != nil {
		base.MaxDelay = *given.MaxDelay
	}
	return base
}

// Testify adds the tracker's facts to the provider's verdict, until the Set is closed.
func (s *Set) Testify(w Witness) (err error) {
	s.withdraw, err = s.hub.add(&witness{w, s.scope, &s.Config})
	return err
}

// Testify is [Set.Testify] for an adapter, which has no Set. cfg has the id that its trackers hold. Call withdraw also after an error.
func Testify(cfg config.Config, w Witness) (withdraw func(), _ error) {
	h, _, release := hold(cfg, false)
	leave, err := h.add(&witness{w, identity.Verdict, &cfg})
	return func() {
		leave()
		release()
	}, err
}

func (h *Hub) add(w *witness) (withdraw func(), _ error) {
	name := nameOf(w.config, w.scope)
	h.mu.Lock()
	c := client{name: name, started: time.Now()}
	if old := h.clients[name]; old != nil {
		c = *old
	}
	c.witnesses = slices.Concat(c.witnesses, []*witness{w})
	slices.SortStableFunc(c.witnesses, func(a, b *witness) int { return a.turn() - b.turn() })
	h.clients[name] = &c
	if h.watch == nil {
		h.watch = newWatch(h, w.config)
	}
	watch := h.watch
	watch.tickWithin(c.limits().Pace())
	h.mu.Unlock()
	return sync.OnceFunc(func() { h.remove(name, w) }), watch.register()
}

func (h *Hub) remove(name verdict.Name, w *witness) {
	h.mu.Lock()
	c := *h.clients[name]
	c.witnesses = slices.DeleteFunc(slices.Clone(c.witnesses), func(other *witness) bool { return other == w })
	if h.clients[name] = &c; len(c.witnesses) == 0 {
		delete(h.clients, name)
	}
	var ended *watch
	if len(h.clients) == 0 {
		ended, h.watch = h.watch, nil
	}
	h.mu.Unlock()
	if ended != nil {
		ended.end()
	}
}

// Finished returns how far the client's handlers have come, in the memory of an earlier result if there is one.
func (s *Set) Finished(into Finished) Finished {
	if into == nil {
		into = Finished{}
	}
	clear(into)
	for _, w := range s.hub.witnessesOf(s.name) {
		if w.Finished != nil {
			w.Finished(into)
		}
	}
	return into
}

// witnessesOf returns those of a client, to be asked without the Hub's lock. One that is closed has none.
func (h *Hub) witnessesOf(name verdict.Name) []*witness {
	h.mu.Lock()
	defer h.mu.Unlock()
	if c := h.clients[name]; c != nil {
		return c.witnesses
	}
	return nil
}

// StuckAfter returns the tracker's own limit.
func (s *Set) StuckAfter() time.Duration { return StuckAfter(&s.Config) }

// StuckAfter returns the limit of a wrapper.
func StuckAfter(cfg *config.Config) time.Duration {
	return Limits(cfg.Limits, verdict.Limits{StuckAfter: verdict.DefaultStuckAfter}).StuckAfter
}

// DecideNow is for a tracker that is about to close, and knows something that must outlive it.
func (s *Set) DecideNow() { s.hub.judge(0).decide() }
