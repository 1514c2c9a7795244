package overview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// Rates are in records a second, of one topic or of all of a group's.
type Rates struct {
	InputRate  Value `json:"input_rate"`
	CommitRate Value `json:"commit_rate"`
}

// Pace is whether a group keeps up.
type Pace struct {
	CatchUp Value `json:"catch_up_seconds"`
	Needed  Value `json:"consumers_needed"`

	// Behind says that it works through a backlog, which shows before the rest is known.
	Behind bool `json:"behind"`

	// Outlook is the sentence of [verdict.Subject.Outlook], or nil.
	Outlook *string `json:"outlook"`
}

func (p *Pace) noteForecast(s *verdict.Subject) {
	p.Behind = s.Forecast.Behind
	if outlook := s.Outlook(); outlook != "" {
		p.Outlook = &outlook
	}
}

// sumRates leaves a rate unknown unless every topic has it, since a part would pass for the whole.
func sumRates(topics []*GroupTopic) Rates {
	sum := func(rate func(t *GroupTopic) Value) (total Value) {
		for _, t := range topics {
			if !rate(t).Known {
				return Value{}
			}
			total.add(rate(t))
		}
		return Value{rounded(total.N), total.Known}
	}
	return Rates{sum(func(t *GroupTopic) Value { return t.InputRate }), sum(func(t *GroupTopic) Value { return t.CommitRate })}
}

// hasOutlookToNote reports whether s has an outlook that none of its problems tells.
func hasOutlookToNote(s *verdict.Subject) bool {
	return s.Forecast.Behind && s.Outlook() != "" && !s.HasPaceProblem()
}

// outlookNotes tells of a few backlogs that are no problem. Those that grow come first, and
// then they go by name, so that the times do not shuffle them at each reading.
func outlookNotes(subjects []*verdict.Subject) (notes []string) {
	slices.SortFunc(subjects, func(a, b *verdict.Subject) int {
		return cmp.Or(order(a.Forecast.CatchUp > 0)-order(b.Forecast.CatchUp > 0), clientOf(a).compare(clientOf(b)))
	})
	for _, s := range subjects[:min(len(subjects), listedOfAKind)] {
		name := s.Who()
		if s.Attributes != "" {
			name += " (" + words.Printable(s.Attributes) + ")"
		}
		notes = append(notes, name+": "+s.Outlook())
	}
	if more := len(subjects) - len(notes); more > 0 {
		notes = append(notes, fmt.Sprintf("The tables have %s like these.", words.Count(int64(more), "more backlog")))
	}
	return notes
}
