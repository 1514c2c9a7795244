package instrument

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
	"weak"

	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

const (
	// restFactor keeps decisions to a small share of a core, however many ask
	// for one: a verdict is used again for this many times as long as it took.
	restFactor = 20

	// shortDecision is one that costs too little for that.
	shortDecision = time.Millisecond

	// closePatience is for how long the last wrapper's Close waits for the log.
	closePatience = 250 * time.Millisecond
)

// judge decides for a Hub, again and again. The first goes by the clients' own limits, and is what the metrics repeat.
// There is another only for a status page that was given a limit of its own.
type judge struct {
	hub     *Hub
	limit   time.Duration // 0 in the first
	journal *journal.Journal

	// mu guards the rest. It is taken before the Hub's and the trackers' locks, and never during a call to the SDK.
	mu        sync.Mutex
	spare     weak.Pointer[[]verdict.Client] // the last facts, whose memory is used again unless the garbage collector has come
	history   verdict.History
	latest    *verdict.Verdict
	pace      time.Duration
	restUntil time.Time

	// lastsUntil is when the next decision is due, if the last was not a short one.
	lastsUntil time.Time
}

func (h *Hub) judge(limit time.Duration) *judge {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.judges, func(j *judge) bool { return j.limit == limit }); i >= 0 {
		return h.judges[i]
	}
	h.judges = append(slices.Clip(h.judges), &judge{hub: h, limit: limit, journal: journal.New(true)})
	if h.watch != nil {
		h.watch.tickWithin(verdict.Limits{StuckAfter: limit}.Pace())
	}
	return h.judges[len(h.judges)-1]
}

// fresh is called under the lock.
func (j *judge) fresh() *verdict.Verdict {
	if j.latest == nil || !time.Now().Before(j.restUntil) {
		j.decideLocked()
	}
	return j.latest
}

// decide returns how soon the next decision is due.
func (j *judge) decide() time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.decideLocked()
	return j.pace
}

func (j *judge) decideLocked() {
	j.hub.mu.Lock()
	clients := slices.Collect(maps.Values(j.hub.clients))
	j.hub.mu.Unlock()
	slices.SortFunc(clients, func(a, b *client) int {
		return cmp.Or(cmp.Compare(a.name.ID, b.name.ID), cmp.Compare(a.name.Group, b.name.Group), cmp.Compare(a.name.Attributes, b.name.Attributes))
	})

	now := time.Now()
	facts := j.gather(clients, now)
	j.history.Note(facts, now)
	j.latest = verdict.Decide(facts, now)
	j.history.Learn(j.latest)
	j.journal.Take(j.latest, leadsOf(clients))
	if j.limit == 0 {
		j.hub.ledger.update(j.latest, clients)
	}
	if took := time.Since(now); took > shortDecision {
		j.pace = PaceAfter(took, j.pace)
		j.restUntil, j.lastsUntil = now.Add(min(restFactor*took, j.pace)), now.Add(j.pace)
	}
}

// PaceAfter stretches the time between decisions that take long, to keep them to a fiftieth of a core. Past
// three times the usual pace, the history would be too rough.
func PaceAfter(took, usual time.Duration) time.Duration { return min(max(usual, 50*took), 3*usual) }

func (j *judge) gather(clients []*client, now time.Time) []verdict.Client {
	all := j.spare.Value()
	if all == nil || len(*all) != len(clients) {
		all = new(make([]verdict.Client, len(clients)))
		j.spare = weak.Make(all)
	}
	j.pace = verdict.Limits{StuckAfter: verdict.DefaultStuckAfter}.Pace()
	for i, c := range clients {
		facts := &(*all)[i]
		facts.Reset()
		facts.Name, facts.Limits, facts.Started = c.name, c.limits(), c.started
		facts.StuckAfter = cmp.Or(j.limit, facts.StuckAfter)
		for _, w := range c.witnesses {
			w.Describe(facts, now)
		}
		j.pace = min(j.pace, facts.Pace())
		for k := range facts.Groups {
			g := &facts.Groups[k]
			g.StuckAfter = cmp.Or(j.limit, g.StuckAfter)
			j.pace = min(j.pace, g.Pace())
		}
	}
	return *all
}

// watch is the time during which a Hub has clients. It decides in the background, so that nothing depends on who is looking.
type watch struct {
	hub      *Hub
	set      *Set
	register func() error // runs once, and may wait for a collection
	leave    func(remains *Hub)

	// The Hub's lock guards these. A timer has no goroutine while it waits, so a wrapper that is never closed leaks none.
	timer uint64 // the number of the one that counts
	due   time.Time
}

func newWatch(h *Hub, cfg *config.Config) *watch {
	w := &watch{hub: h}
	own := config.Config{Provider: cfg.Provider, Window: cfg.Window}
	w.register = sync.OnceValue(func() (err error) {
		set := newSet(h, identity.Verdict, own, func() {})
		leave, err := verdicts.Join(set, own.ClientTags(), h, func(*Hub) {})
		h.mu.Lock()
		defer h.mu.Unlock()
		w.set, w.leave = set, leave
		return err
	})
	return w
}

// tickWithin has a decision made in no more than d. The caller holds the Hub's lock.
func (w *watch) tickWithin(d time.Duration) {
	if due := time.Now().Add(d); w.due.IsZero() || due.Before(w.due) {
		w.timer++
		timer := w.timer
		w.due = due
		time.AfterFunc(d, func() { w.tick(timer) })
	}
}

func (w *watch) tick(timer uint64) {
	h := w.hub
	h.mu.Lock()
	current, judges, set := h.watch == w && w.timer == timer, h.judges, w.set
	if current {
		w.due = time.Time{}
	}
	h.mu.Unlock()
	if !current {
		return
	}
	pace := verdict.Limits{StuckAfter: verdict.DefaultStuckAfter}.Pace()
	if set == nil || set.Recording() { // Otherwise there are no look-ups either.
		for _, j := range judges {
			if err := report.Guard(func() error { pace = min(pace, j.decide()); return nil }); err != nil {
				otel.Handle(err)
			}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watch == w {
		w.tickWithin(pace)
	}
}

// end leaves the callback in place for as long as a series has to show that its problem is over.
func (w *watch) end() {
	j := w.hub.judge(0)
	j.mu.Lock()
	j.decideLocked()
	lingers := len(w.hub.ledger.entries) > 0
	j.mu.Unlock()
	j.journal.Flush(closePatience) // The process may be about to end.
	if lingers {
		w.leave(w.hub)
	} else {
		w.leave(nil)
	}
}
