package verdict

import (
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/words"
)

// backlog is the records that wait for a client or a watched group.
type backlog struct {
	partitions []Partition

	// oldest is the record that has waited for longest, and oldestWanted the same without the partitions that rest on purpose.
	oldest, oldestWanted Wait

	unread, queued int64 // of the partitions that are wanted
	trend          Trend

	// excused says that a restore or an outage is its reason, so that it is no warning of its own.
	excused bool

	// mayBeMarkers is how many of a partition's lost offsets may be no records.
	mayBeMarkers int64
}

func (b *backlog) note(at Place, written time.Time, wanted bool) {
	if written.IsZero() {
		return
	}
	if b.oldest.Since.IsZero() || written.Before(b.oldest.Since) {
		b.oldest = Wait{Place: at, Since: written}
	}
	if wanted && (b.oldestWanted.Since.IsZero() || written.Before(b.oldestWanted.Since)) {
		b.oldestWanted = Wait{Place: at, Since: written}
	}
}

func backlogOf(c *Client, now time.Time) *backlog {
	// One offset may be only the marker of the last transaction. A watcher leaves that out itself.
	b := &backlog{partitions: c.Consumer.Partitions, trend: c.Past.trend, mayBeMarkers: 1}
	commits := !c.Consumer.CommittedAt.IsZero()
	for i := range b.partitions {
		p := &b.partitions[i]
		queued := commits && p.Uncommitted > 0 && !p.Finished
		wanted := !p.Paused || queued
		b.note(p.Place, p.OldestUnread, wanted)
		if wanted && p.RestoreLeft == 0 {
			b.unread += p.Lag
		}
		if queued {
			b.queued += p.Uncommitted
		}
		if queued && age(p.QueuedAt, now) >= max(3*c.Refresh, c.Notice()/4) { // Until then it may be done, and wait only for the next commit.
			b.note(p.Place, p.OldestUncommitted, true)
		}
	}
	for _, w := range c.Handler.Active {
		b.note(w.Place, Earliest(w.Written, w.Since), true)
	}
	return b
}

func groupBacklog(g *Group) backlog {
	b := backlog{partitions: g.Partitions, unread: g.Lag, trend: g.Past.trend}
	for i := range g.Partitions {
		b.note(g.Partitions[i].Place, g.Partitions[i].OldestUnread, true)
	}
	return b
}

// judgeBacklog adds the problems of records that are old. A loss needs an action of its own, whatever else is wrong.
func judgeBacklog(s *Subject, b *backlog, now time.Time) {
	judgeRetention(s, b, now)
	if s.stuck(Critical) || s.has(Critical, Down, Stalled) {
		return
	}
	if late := age(b.oldest.Since, now); s.MaxDelay > 0 && late > s.MaxDelay {
		s.add(timed(Late, Critical, b.oldest.Place, b.oldest.Since, now, "{place}: a record has waited for {time}, which is past the maximum delay"))
		return
	}
	if b.excused || s.has(Warning, Down) {
		return
	}
	if oldest := b.oldestWanted; age(b.trend.growingSince, now) >= s.StuckAfter && age(oldest.Since, now) > s.Notice() {
		kind, sentence := FallingBehind, "{place}: the backlog keeps growing, and a record has waited for {time}"
		if b.queued > b.unread {
			kind, sentence = WorkersBehind, "{place}: the backlog inside the application keeps growing, and a record has waited for {time}"
		}
		s.add(timed(kind, Warning, oldest.Place, oldest.Since, now, sentence))
	}
	for i := range b.partitions {
		if p := &b.partitions[i]; s.MaxDelay == 0 && age(p.OldestUnread, now) > 2*s.StuckAfter {
			s.add(timed(LagHigh, Warning, p.Place, p.OldestUnread, now, "{place}: the oldest unread record has waited for {time}"))
		}
	}
}

func timed(kind Kind, level Level, at Place, since, now time.Time, sentence string) Problem {
	p := waiting(kind, at, since, sentence)
	p.Level, p.time = level, age(since, now)
	return p
}

func judgeRetention(s *Subject, b *backlog, now time.Time) {
	lost := map[string]bool{}
	for i := range b.partitions {
		if p := &b.partitions[i]; p.Lost > b.mayBeMarkers {
			problem := timed(Lost, Critical, p.Place, now, now, "{place}: retention has deleted {count}")
			problem.count, lost[p.Topic] = words.Count(p.Lost, "unread offset"), true
			s.add(problem)
		}
	}
	var ahead []Problem
	for i := range b.partitions {
		p := &b.partitions[i]
		if p.LossAt.IsZero() || p.Lost > 0 || lost[p.Topic] {
			continue
		}
		// Three quarters of the time are used up, or the rest will be within twice the limit at the present pace.
		left, waited := max(p.LossAt.Sub(now), 0), age(p.OldestUnread, now)
		problem := timed(LossNear, Critical, p.Place, p.OldestUnread, now, "{place}: retention may delete unread records in {time}")
		problem.time = left
		switch {
		case left < waited/3 || waited > s.lookedUp().warning && float64(left) < b.trend.pace*2*float64(s.StuckAfter):
			s.add(problem)
		// A reader that gains on a steady input gains on retention too. One that works off a burst, or a partition's turn, may not.
		case p.Lag > 0 && float64(left) < b.trend.closing*float64(s.Forecast.CatchUp):
			problem.Kind, problem.Level = LossAhead, Warning
			problem.sentence += ", before they are read"
			ahead = append(ahead, problem)
		}
	}
	for _, problem := range ahead {
		if !slices.ContainsFunc(s.Problems, func(p Problem) bool { return p.Kind == LossNear && p.Topic == problem.Topic }) {
			s.add(problem)
		}
	}
}

// soonestLoss is the zero time if retention threatens none of the partitions that lag.
func soonestLoss(partitions []Partition) (at time.Time) {
	for i := range partitions {
		if p := &partitions[i]; p.Lag > 0 {
			at = Earliest(at, p.LossAt)
		}
	}
	return at
}

// judgeJumps adds the losses that the client has already left behind.
func (t *trial) judgeJumps() {
	s := &t.subject
	for _, j := range t.client.Past.jumps {
		p := timed(Lost, Critical, inTopic(j.Topic), j.at, t.now, "{place}: {who} has jumped over {count} that retention had deleted")
		if j.Offsets <= max(j.Partitions, 1) { // Each may be the marker of a partition's last transaction.
			p.Kind, p.Level = OffsetsJumped, Warning
		}
		p.count, p.Until = words.Count(j.Offsets, "offset"), j.at.Add(3*s.StuckAfter)
		if t.now.Before(p.Until) {
			s.add(p)
		}
	}
}
