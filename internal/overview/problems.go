package overview

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Problem is one thing that is wrong. Its texts are printable.
type Problem struct {
	// Step is one of cluster, output, processing, rebalance, commit, fetch, restore, retention, group, controller and metrics.
	Step  string `json:"step"`
	Text  string `json:"text"`
	Where string `json:"where"`

	// Critical says that it has lasted for the limit, or that records are being lost.
	Critical bool `json:"critical"`

	// Restart says that a restart of the process may cure it.
	Restart bool `json:"restart"`

	// More counts the problems of the same kind, none worse, that were left out after this one.
	More int `json:"more"`

	size float64 // among those of its kind
}

// listedOfAKind keeps a thousand stalled partitions from hiding the one sentence that says why.
const listedOfAKind = 3

// diagnosis finds the problems of one reading. A step that is stuck backs up
// into others, so causes are listed first, and their symptoms are left out.
type diagnosis struct {
	*Reading
	history *history
	limit   time.Duration

	// waitsForKafka says that the process may be held up by the cluster, and restores that it is rebuilding state.
	waitsForKafka, restores bool

	explained map[*Thread]bool // a cause has been found
	problems  []Problem
}

func diagnose(r *Reading, h *history, limit time.Duration) []Problem {
	d := &diagnosis{Reading: r, history: h, limit: limit, explained: map[*Thread]bool{}, problems: []Problem{}}
	d.kafka()
	d.restore()
	d.stuckCode()
	d.failures()
	d.waits()
	d.retention()
	d.outside()
	d.blindSpots()
	slices.SortStableFunc(d.problems, func(a, b Problem) int { return cmp.Compare(b.urgency(), a.urgency()) })
	return d.problems
}

func (p *Problem) urgency() int {
	switch {
	case p.Restart:
		return 2
	case p.Critical:
		return 1
	default:
		return 0
	}
}

// list adds the worst problems of one kind. find returns nil for a row that has none.
func list[Row any](d *diagnosis, step string, rows []*Row, find func(row *Row) *Problem) (found bool) {
	var all []*Problem
	for _, row := range rows {
		if p := find(row); p != nil {
			p.Step, all = step, append(all, p)
		}
	}
	slices.SortStableFunc(all, func(a, b *Problem) int {
		return cmp.Or(cmp.Compare(b.urgency(), a.urgency()), cmp.Compare(b.size, a.size))
	})
	if len(all) > listedOfAKind {
		all[listedOfAKind-1].More, all = len(all)-listedOfAKind, all[:listedOfAKind]
	}
	for _, p := range all {
		d.problems = append(d.problems, *p)
	}
	return len(all) > 0
}

// notice is how long a wait must be to be listed at all.
func notice(limit time.Duration) time.Duration { return limit / 5 }

func (d *diagnosis) notice() time.Duration { return notice(d.limit) }

func (d *diagnosis) stuck(wait Value) bool { return wait.N >= d.limit.Seconds() }

func (d *diagnosis) slow(wait Value) bool { return wait.N >= d.notice().Seconds() }

// waiting returns the problem of a long wait, or nil. The format takes the subject, and then the time.
func (d *diagnosis) waiting(wait Value, where Client, format, subject string) *Problem {
	if !d.slow(wait) {
		return nil
	}
	return &Problem{Text: fmt.Sprintf(format, subject, wait.words()), Where: where.String(), Critical: d.stuck(wait), size: wait.N}
}

// failing returns the problem of errors that have come lately, or nil. It is critical once nothing else has for the limit.
func (d *diagnosis) failing(c Client, failure, success event, text string) *Problem {
	if !d.history.maybe(c, failure, d.notice()) {
		return nil
	}
	return &Problem{Text: Name(c.ID) + ": " + text, Where: c.String(), Critical: d.history.only(c, failure, success, d.limit)}
}
