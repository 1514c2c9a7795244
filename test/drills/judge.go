package drills

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Outcome is when things happened in a drill, counted from its start.
type Outcome struct {
	// Broke is when the incident began. An alert must come between then and Deadline.
	Broke, Deadline time.Duration

	// Cured is when it ended, and 0 if it lasted until End.
	Cured, End time.Duration
}

// Judge returns what is wrong with the alerts that the operator has had of a drill.
func (d Drill) Judge(o Outcome, h History) (faults []string) {
	fault := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }
	pages, warnings := h.Pages(), h.Where("severity", "warning")
	if got := pages.Values("alertname"); !slices.Equal(got, strings.Fields(d.Page)) {
		fault("the pages are %v, and must be [%s]", got, d.Page)
	}
	for _, name := range d.Warnings {
		// A watcher may warn of the same thing, in an alert of its own.
		own := slices.DeleteFunc(warnings.Where("alertname", name), func(a Alert) bool { return strings.HasSuffix(a.Labels["job"], WatcherJob) })
		if len(own) != 1 || own.Firing()[0].From > o.Deadline {
			fault("%s must warn once, by %v", name, o.Deadline)
		}
	}
	expected := slices.Concat(pages, warnings.Where("alertname", d.Warnings...))
	if lacking := expected.Except("cluster", Cluster); len(lacking) > 0 {
		fault("%v must keep the label cluster=%q", lacking.Values("alertname"), Cluster)
	}
	if others := warnings.Except("alertname", slices.Concat(d.Warnings, d.MayWarn)...); d.Page == "" && len(others) > 0 {
		fault("%v must not warn", others.Values("alertname"))
	}
	if d.Page != "" && len(pages) > 0 {
		faults = append(faults, o.judgeTimes(pages.Firing())...)
	}
	return faults
}

// judgeTimes wants a page that comes in time, has no gap, and ends soon after the cure and not before.
func (o Outcome) judgeTimes(firing []Span) (faults []string) {
	first, ended := firing[0].From, firing[len(firing)-1].Until
	if first <= o.Broke || first > o.Deadline {
		faults = append(faults, fmt.Sprintf("the page came at %v, and must come after %v and by %v", first, o.Broke, o.Deadline))
	}
	if len(firing) > 1 {
		faults = append(faults, fmt.Sprintf("the page has a gap from %v until %v", firing[0].Until, firing[1].From))
	}
	switch {
	case o.Cured == 0 && ended <= o.End:
		faults = append(faults, fmt.Sprintf("the page ended at %v, with no cure", ended))
	case o.Cured != 0 && (ended <= o.Cured || ended > o.Cured+ResolveWithin):
		faults = append(faults, fmt.Sprintf("the page ended at %v, and must end after %v and by %v", ended, o.Cured, o.Cured+ResolveWithin))
	}
	return faults
}
