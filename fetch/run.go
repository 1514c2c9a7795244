package fetch

import (
	"sync"
	"time"
)

// run gathers buffered polls that share one reading of the clock, and that each hand over the next record of one
// partition. They are recorded as one when anything else happens, with the same result at a fraction of the cost.
type run struct {
	active bool
	at     time.Duration

	// handed is what its polls have handed over, at one record each. Before the first, it has only where that must begin.
	handed Progress

	// open is the id of a poll in progress that the consumer's activity does not know of yet, or 0.
	open uint64
}

// stateLock is the consumer's lock. Whoever takes it finds every poll recorded.
type stateLock struct {
	// raw is for the polls of a run alone.
	raw      sync.Mutex
	consumer *consumer
}

func (l *stateLock) Lock() {
	l.raw.Lock()
	if l.consumer.run.active {
		l.consumer.endRun()
	}
}

func (l *stateLock) Unlock() { l.raw.Unlock() }

// startRun follows a buffered poll that has just been recorded. That poll has brought the
// log's bounds up to date, so lag and lead now change by exactly one with each further record.
func (c *consumer) startRun(last *Progress, now time.Duration) {
	if len(c.activity.open) == 0 && last.Position.offset.Known() && last.Start == (Offset{}) {
		r := &c.run
		r.active, r.at, r.handed = true, now, *last
		r.handed.First, r.handed.Records, r.handed.Bytes = last.Position, 0, 0
	}
}

// beginInRun returns the id of a poll that has joined the run, or 0 if it cannot.
func (c *consumer) beginInRun(now time.Duration) (id uint64) {
	c.mu.raw.Lock()
	if r := &c.run; r.active && r.open == 0 && r.at == now {
		id = c.activity.nextID()
		r.open = id
	}
	c.mu.raw.Unlock()
	return id
}

// endInRun reports whether a poll's record has continued the run.
func (c *consumer) endInRun(id uint64, next *Progress) (continued bool) {
	c.mu.raw.Lock()
	r := &c.run
	if continued = r.open == id && r.continuesWith(next); continued {
		r.open, r.handed.Position, r.handed.Timestamp = 0, next.Position, next.Timestamp
		r.handed.Records++
		r.handed.Bytes += next.Bytes
	}
	c.mu.raw.Unlock()
	return continued
}

func (r *run) continuesWith(next *Progress) bool {
	h := &r.handed
	return next.Records == 1 && next.Bytes >= 0 && next.First == h.Position && next.Position == At(h.Position.offset.Value()+1) &&
		next.Start == (Offset{}) && next.End == h.End && !next.Position.offset.After(next.End.offset) && next.TopicPartition == h.TopicPartition
}

// endRun is called under the lock.
func (c *consumer) endRun() {
	r, width := &c.run, c.set.Config.Window
	if polls := int64(r.handed.Records); polls > 0 {
		c.activity.passedAtOnce(polls, r.at, width)
		c.record([]Progress{r.handed}, polls, r.at)
	}
	if r.open != 0 {
		c.activity.beginPoll(r.open, r.at, width)
	}
	r.active, r.open = false, 0
}
