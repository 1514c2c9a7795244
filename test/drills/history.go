package drills

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Alert is one alert, and when it fired. Another set of labels is another alert, and to the operator another page.
type Alert struct {
	Labels map[string]string

	// Steps are the evaluations at which it fired, in order. They are a [ScrapeInterval] apart, and the first is 0.
	Steps []int
}

// History is the alerts that fired during a drill. Its times count from the drill's start.
type History []Alert

// Span is from one evaluation until another, which it leaves out.
type Span struct{ From, Until time.Duration }

// Where returns the alerts that have a label with one of values.
func (h History) Where(label string, values ...string) History {
	return slices.DeleteFunc(slices.Clone(h), func(a Alert) bool { return !slices.Contains(values, a.Labels[label]) })
}

// Except returns the alerts that Where leaves out.
func (h History) Except(label string, values ...string) History {
	return slices.DeleteFunc(slices.Clone(h), func(a Alert) bool { return slices.Contains(values, a.Labels[label]) })
}

// Pages returns the critical alerts.
func (h History) Pages() History { return h.Where("severity", "critical") }

// Values returns a label's value for each alert.
func (h History) Values(label string) (values []string) {
	for _, a := range h {
		values = append(values, a.Labels[label])
	}
	return values
}

// Firing returns the spans during which some alert fired. The first begins when the operator was
// first told, the last ends when all was quiet again, and between any two there is a gap.
func (h History) Firing() (spans []Span) {
	var steps []int
	for _, a := range h {
		steps = append(steps, a.Steps...)
	}
	slices.Sort(steps)
	for _, step := range steps {
		at := time.Duration(step) * ScrapeInterval
		if last := len(spans) - 1; last >= 0 && spans[last].Until >= at {
			spans[last].Until = at + ScrapeInterval
		} else {
			spans = append(spans, Span{at, at + ScrapeInterval})
		}
	}
	return spans
}

// String has a line for each alert.
func (h History) String() string {
	var text strings.Builder
	for _, a := range h {
		for _, name := range slices.Sorted(maps.Keys(a.Labels)) {
			fmt.Fprintf(&text, "%s=%q ", name, a.Labels[name])
		}
		fmt.Fprintln(&text, "fired", History{a}.Firing())
	}
	return text.String()
}
