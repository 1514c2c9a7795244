package verdict

import (
	"slices"
	"time"
)

// Decide judges the clients of one process together, since a producer or a restore can explain another client's stall.
func Decide(clients []Client, now time.Time) *Verdict {
	d := &decision{now: now, passed: anyPassed(clients), restoredAt: lastRestored(clients, now)}
	for i := range clients {
		if c := &clients[i]; c.Used {
			d.trials = append(d.trials, newTrial(d, c))
		}
	}
	for i := range steps {
		d.step = &steps[i]
		for _, t := range d.trials {
			d.step.find(t)
		}
		d.endStep()
	}
	for i := range d.causes {
		d.causes[i].settle()
	}
	size := len(d.trials)
	for _, t := range d.trials {
		t.conclude()
		size += len(t.client.Groups)
	}
	v := &Verdict{Time: now, Subjects: make([]Subject, 0, size)}
	for _, t := range d.trials {
		v.Subjects = append(v.Subjects, t.subject)
		for i := range t.client.Groups {
			v.Subjects = append(v.Subjects, d.judgeGroup(t.client, &t.client.Groups[i]))
		}
	}
	return v
}

// decision is one run of [Decide].
type decision struct {
	now    time.Time
	trials []*trial
	step   *step // the row of the table that is being found

	// causes are the findings of earlier rows, but for the problems that another explains. found are those of this row.
	causes, found []finding

	passed     bool      // some commit has passed a record that is in process
	restoredAt time.Time // when a restore last moved, and zero if there is none
}

// trial is the part of a decision that is about one client.
type trial struct {
	*decision
	client  *Client
	subject Subject
	progress

	own []int // its findings among the causes
}

func newTrial(d *decision, c *Client) *trial {
	s := Subject{Name: c.Name, Limits: c.Limits, Cluster: c.Cluster, Unanswered: c.Consumer.Unanswered, Forecast: c.Consumer.Forecast}
	s.AnsweredAt = Earliest(c.Consumer.AnsweredAt, c.Consumer.SilentSince)
	return &trial{decision: d, client: c, subject: s, progress: progressOf(c)}
}

// finding is a wait of any length. It becomes a problem if it has a level, and no cause explains it.
type finding struct {
	Problem
	trial *trial
	step  *step

	// scale gives the level. Without one the finder has set it, and a cause that explains the finding takes it over.
	scale scale

	// blocked says that the application's own code is what waits, and written when its record was.
	blocked bool
	written time.Time

	// explains, if set, narrows the waits that the finding may be the cause of.
	explains func(symptom *finding, began time.Time) bool

	// holds are the other clients that it holds up.
	holds []*trial
}

// report takes a wait that the present row has found.
func (t *trial) report(f finding) {
	if f.Since.IsZero() {
		return
	}
	f.trial, f.step = t, t.step
	began := f.Since
	t.noteStartWait(&f)
	if excused := t.client.Past.excused; f.scale != (scale{}) {
		if !t.step.kafka && excused.covers(began) {
			f.Since = Latest(began, excused.until) // A call that was held up needs time to return.
		}
		f.Level = f.scale.level(age(f.Since, t.now))
		f.time = max(f.time, age(began, t.now))
	}
	if cause := t.causeOf(&f, began); cause != nil {
		// A wait with no level stays a cause, or any send in flight would end the excuse of a restore that moves.
		if cause.absorb(&f, began); f.Level > None {
			return
		}
	}
	if t.step.explains != nil {
		t.found = append(t.found, f)
	} else {
		f.settle()
	}
}

// endStep makes the findings of a row the causes for those below it.
func (d *decision) endStep() {
	for _, f := range d.found {
		f.trial.own = append(f.trial.own, len(d.causes))
		d.causes = append(d.causes, f)
	}
	d.found = d.found[:0]
}

// causeOf returns the first finding that explains f, which has waited since began.
func (t *trial) causeOf(f *finding, began time.Time) *finding {
	// The rows whose findings reach other clients come first.
	for i := 0; i < len(t.causes) && t.causes[i].step.reaches != nil; i++ {
		cause := &t.causes[i]
		if (cause.trial == t || cause.step.reaches(cause.trial.client, t.client)) && cause.connected(f, began) {
			return cause
		}
	}
	for _, i := range t.own {
		if cause := &t.causes[i]; cause.step.reaches == nil && cause.connected(f, began) {
			return cause
		}
	}
	return nil
}

// connected holds a cause to the order of events: what began well after a wait did cannot be why that began.
func (f *finding) connected(symptom *finding, began time.Time) bool {
	notice := symptom.trial.client.Notice()
	switch {
	case !f.step.explains(symptom.Kind) || f.explains != nil && !f.explains(symptom, began):
		return false
	case f.Kind == Restore:
		return symptom.scale != (scale{}) // Its time is that of its last move. Anything may wait for it, but fails by itself.
	case symptom.scale == (scale{}) && f.scale != (scale{}) && age(f.Since, f.trial.now) < notice/2:
		return false // Every send and call is a short wait, which explains no failure.
	default:
		return f.Since.Sub(symptom.Since) < notice
	}
}

// absorb has f stand for a symptom.
func (f *finding) absorb(symptom *finding, began time.Time) {
	held := symptom.trial
	if symptom.scale == (scale{}) {
		f.Level = max(f.Level, symptom.Level) // Records are being lost already.
	}
	if f.step.kafka && (f.Level > None || f.Kind == Restore) {
		held.subject.excused.extend(began, held.now)
	}
	if waited := age(began, held.now) >= held.client.Notice(); (waited || symptom.Level > None) && held != f.trial && f.Kind != Dropping && !slices.Contains(f.holds, held) {
		f.holds = append(f.holds, held)
	}
}

// settle makes a problem of f, for its own client and those that it holds up.
func (f *finding) settle() {
	f.Blocked = f.blocked
	if f.blocked && f.scale.level(age(f.Since, f.trial.now)) == Critical {
		f.Spared = f.trial.spares(f)
		f.Restart = f.Spared == ""
	}
	f.trial.subject.add(f.Problem)
	borrowed := f.Problem
	borrowed.Borrowed, borrowed.Restart = true, false
	for _, held := range f.holds {
		held.subject.add(borrowed)
	}
}

// conclude adds what no step explains, once the steps are judged.
func (t *trial) conclude() {
	c, s := t.client, &t.subject
	if c.Watcher {
		t.warnOfLookUps()
		return
	}
	b := backlogOf(c, t.now)
	b.excused = !t.restoredAt.IsZero() || t.now.Sub(c.Past.excused.until) < c.Notice()
	judgeBacklog(s, b, t.now)
	t.judgeJumps()
	t.warn()
	t.giveEvidence()
}

// span is from one time until another. The zero value is empty.
type span struct{ from, until time.Time }

func (s span) covers(t time.Time) bool { return !s.from.IsZero() && !t.Before(s.from) }

func (s *span) extend(from, until time.Time) { *s = span{Earliest(s.from, from), until} }
