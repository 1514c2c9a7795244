package overview

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
	"github.com/kafkaotel/kafka-otel/semconv"
)

const (
	// evidencePatience is for how long a reading waits for the stack of a problem that has just begun.
	evidencePatience = time.Second

	// roundSlack is how much later than its turn an answer may come, without counting as missed.
	roundSlack = 2 * time.Second
)

// Old says that values are not of the present.
type Old struct {
	Seconds float64 `json:"seconds"`
	Text    string  `json:"text"`
}

// NoteOld keeps the older of two reasons.
func (r *Reading) NoteOld(age time.Duration, text string) {
	if r.Old == nil || age.Seconds() > r.Old.Seconds {
		r.Old = &Old{age.Truncate(time.Second).Seconds(), text}
	}
}

// clientOf returns a subject's name as the tags of its series have it.
func clientOf(s *verdict.Subject) Client {
	return Client{semconv.Text(s.ID), semconv.Text(s.Group), s.Attributes}
}

// judge puts the verdicts into r, for the subjects that are wanted. It changes none of r's rows, which another reading may share.
func (r *Reading) judge(cases []instrument.Case, wanted func(s *verdict.Subject) bool) (open []journal.Entry) {
	var ended []journal.Entry
	var behind []*verdict.Subject
	r.Notes, r.Ended, r.Old, r.Ages, r.Judged, r.Unanswered = []string{}, []Problem{}, nil, map[Client]Value{}, false, false
	for _, c := range cases {
		ownOpen, ownEnded := c.Entries(evidencePatience)
		open, ended = append(open, ownOpen...), append(ended, ownEnded...)
		for i := range c.Subjects {
			if s := &c.Subjects[i]; wanted(s) {
				r.noteSubject(s, c.Time)
				if hasOutlookToNote(s) {
					behind = append(behind, s)
				}
			}
		}
	}
	r.Notes = append(r.Notes, outlookNotes(behind)...)
	unwanted := func(e journal.Entry) bool { return !wanted(e.Subject) }
	open = slices.DeleteFunc(open, unwanted)
	r.Problems = worstProblems(open)
	if r.folded {
		r.Problems = append(r.Problems, Problem{Step: "metrics", Text: "Some rows are missing: give the MeterProvider sdkmetric.WithCardinalityLimit(0)"})
	}
	for _, e := range slices.DeleteFunc(ended, unwanted) {
		r.Ended = append(r.Ended, problemOf(&e))
	}
	return open
}

func (r *Reading) noteSubject(s *verdict.Subject, now time.Time) {
	r.Judged, r.Unanswered = true, r.Unanswered || s.Unanswered
	if s.RestoreLeft > 0 && s.Level == verdict.None {
		r.Notes = append(r.Notes, words.Name(s.ID)+": state is being restored, with "+words.Count(s.RestoreLeft, "offset")+" left")
	}
	age := now.Sub(s.AnsweredAt)
	if s.AnsweredAt.IsZero() || s.Refresh == 0 || age <= 2*s.Refresh+roundSlack {
		return
	}
	r.Ages[clientOf(s)] = Of(age.Seconds())
	if s.Unanswered {
		r.NoteOld(age, "No broker has answered "+words.Name(s.ID)+" since it started "+words.Time(age)+" ago, so there is no lag to show.")
	} else {
		r.NoteOld(age, "A broker has not answered "+words.Name(s.ID)+" for "+words.Time(age)+", so lag and the times are up to that old.")
	}
}

// judgeGroups gives each group its level, and the place of its worst problem.
func (r *Reading) judgeGroups(cases []instrument.Case, open []journal.Entry) {
	groups := make(map[Client]*Group, len(r.Groups))
	for _, g := range r.Groups {
		groups[g.watcher] = g
	}
	for _, c := range cases {
		for i := range c.Subjects {
			if s := &c.Subjects[i]; s.Watched && groups[clientOf(s)] != nil {
				g := groups[clientOf(s)]
				g.ID, g.OtherTool, g.name, g.hub = s.Group, s.OtherTool, s.Name, c.Hub
				g.ran, g.RestsFromStart = !s.RanAt.IsZero(), s.RanAt.IsZero() || !s.StartWait.Since.IsZero()
				g.noteForecast(s)
				if g.Members == Of(0) && g.Lag.N > 0 { // It is news before it is a problem.
					g.troubledAt = s.RanAt
				}
			}
		}
	}
	slices.SortStableFunc(open, func(a, b journal.Entry) int { return cmp.Compare(b.Level, a.Level) })
	for _, e := range open {
		if g := groups[clientOf(e.Subject)]; g != nil && e.Subject.Watched && g.Problem == nil {
			g.Level, g.Problem, g.troubledAt = e.Level, new(e.Kind), e.Began
			if e.Topic != "" && e.Partition >= 0 {
				g.Worst = &Place{e.Topic, e.Partition}
			}
		}
	}
}
