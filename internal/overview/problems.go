package overview

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// Problem is one thing that is wrong. Its texts are printable.
type Problem struct {
	// Problem is the tag of that name on problem-level. It is empty for a fault of the page itself.
	Problem verdict.Kind `json:"problem"`

	// Step is one of cluster, output, processing, rebalance, commit, fetch, restore, retention, group, controller and metrics.
	Step  string `json:"step"`
	Text  string `json:"text"`
	Where string `json:"where"`

	// Critical says that its level is 2.
	Critical bool `json:"critical"`

	// Restart says that it fails the health check.
	Restart bool `json:"restart"`

	// More counts the problems of the same kind, none worse, that were left out after this one.
	More int `json:"more"`

	Evidence
}

// stepOf sorts the kinds by where on a record's path they are.
var stepOf = map[verdict.Kind]string{
	verdict.Cluster: "cluster", verdict.OffsetsStale: "cluster",
	verdict.OutputBlocked: "output", verdict.Transaction: "output", verdict.Dropping: "output",
	verdict.Restore: "restore", verdict.Saturated: "controller", verdict.Down: "group", verdict.Stalled: "group",
	verdict.HandlerStuck: "processing", verdict.Retried: "processing", verdict.Poll: "processing", verdict.Failing: "processing",
	verdict.WorkersBehind: "processing",
	verdict.Callback:      "rebalance", verdict.Rebalance: "rebalance", verdict.NothingAssigned: "rebalance", verdict.RebalanceStorm: "rebalance",
	verdict.CommitRefused: "commit", verdict.Commit: "commit", verdict.NotCommitting: "commit",
	verdict.Stall: "fetch", verdict.Late: "fetch", verdict.FallingBehind: "fetch", verdict.LagHigh: "fetch", verdict.TransactionOpen: "fetch",
	verdict.LossNear: "retention", verdict.LossAhead: "retention", verdict.Lost: "retention", verdict.OffsetsJumped: "retention", verdict.RetentionUnknown: "retention",
}

// listedOfAKind keeps a thousand dead groups from hiding the one sentence that says why. It counts for each
// level, since a group that has just died is still a warning while those that have long been dead are critical.
const listedOfAKind = 3

func problemOf(e *journal.Entry) Problem {
	return Problem{
		Problem: e.Kind, Step: stepOf[e.Kind], Text: e.Text(e.Subject), Where: Where(e.Subject),
		Critical: e.Level == verdict.Critical, Restart: e.Restart, More: e.More, Evidence: evidenceOf(e),
	}
}

// worstProblems returns a few of each kind, the most urgent first, and never nil. Of watched groups the newest
// trouble comes first. Nothing that it goes by changes while a problem lasts at its level, so the order is steady.
func worstProblems(open []journal.Entry) []Problem {
	all := make([]*journal.Entry, len(open))
	for i := range open {
		all[i] = &open[i]
	}
	slices.SortStableFunc(all, func(a, b *journal.Entry) int {
		urgency := cmp.Or(order(b.Restart)-order(a.Restart), cmp.Compare(b.Level, a.Level), order(a.Subject.Watched)-order(b.Subject.Watched))
		if urgency != 0 || !a.Subject.Watched {
			return urgency
		}
		return cmp.Or(order(a.Subject.RanAt.IsZero())-order(b.Subject.RanAt.IsZero()), newestFirst(a.Began, b.Began), cmp.Compare(a.Subject.Group, b.Subject.Group))
	})
	type sort struct {
		kind  verdict.Kind
		level verdict.Level
	}
	problems, listed := []Problem{}, map[sort][]int{}
	for _, e := range all {
		key := sort{e.Kind, e.Level}
		if same := listed[key]; len(same) == listedOfAKind {
			problems[same[listedOfAKind-1]].More += 1 + e.More
			continue
		}
		listed[key], problems = append(listed[key], len(problems)), append(problems, problemOf(e))
	}
	return problems
}

// newestFirst counts in whole seconds, so that what began in the same round goes by its name.
func newestFirst(a, b time.Time) int { return cmp.Compare(b.Unix(), a.Unix()) }

func order(later bool) int {
	if later {
		return 1
	}
	return 0
}

// Where names a subject's client in printable words.
func Where(s *verdict.Subject) string {
	if s.Watched { // Its sentence names the group.
		return Client{ID: s.ID, Attributes: s.Attributes}.String()
	}
	return Client{s.ID, s.Group, s.Attributes}.String()
}
