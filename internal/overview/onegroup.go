package overview

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// GroupPartition is a watched group's place in one partition.
type GroupPartition struct {
	Place
	Commit Value `json:"commit"`
	End    Value `json:"end"`
	Backlog

	// Owner is nil if none has been seen. OwnerLeft says that it no longer has the partition.
	Owner     *Owner `json:"owner"`
	OwnerLeft bool   `json:"owner_left"`

	// RestsFromStart says that its commit has not moved since the watcher first saw it.
	RestsFromStart bool `json:"-"`
}

// OwnerText is the owner, for a table.
func (p *GroupPartition) OwnerText() string {
	switch {
	case p.Owner == nil:
		return Absent
	case p.OwnerLeft:
		return "none, and was " + p.Owner.String()
	default:
		return p.Owner.String()
	}
}

func groupPartitionOf(p *instrument.GroupPartition) *GroupPartition {
	offset := func(o partition.Offset) Value { return Value{float64(o.Value()), o.Known()} }
	count := func(n partition.Optional[int64]) Value { return Value{float64(n.Value), n.OK} }
	seconds := func(d partition.Optional[time.Duration]) Value {
		return Value{d.Value.Round(time.Millisecond).Seconds(), d.OK}
	}
	return &GroupPartition{
		Place: Place(p.Partition), Commit: offset(p.Commit), End: offset(p.End), Owner: ownerOf(p.Owner), OwnerLeft: p.Left, RestsFromStart: !p.Moved,
		Backlog: Backlog{Lag: count(p.Lag), Lead: count(p.Lead), LagTime: seconds(p.LagTime), LossIn: seconds(p.LeadTime), Stalled: seconds(p.StalledTime)},
	}
}

// OneGroup is [Reading.Rejudge] for one group alone, which then has its partitions. The watcher's own problems stay, since they bear on it.
func (r *Reading) OneGroup(cases []instrument.Case, id string) *Reading {
	one, tag := *r, semconv.Text(id)
	one.judge(cases, func(s *verdict.Subject) bool { return s.Group == id || s.Watcher && !s.Watched })
	one.Threads = Keep(r.Threads, func(t *Thread) bool { return t.Group == tag })
	one.Partitions = Keep(r.Partitions, func(p *Partition) bool { return p.Group == tag })
	one.Outputs = Keep(r.Outputs, func(o *Output) bool { return o.Group == tag })
	one.Groups = Keep(r.Groups, func(g *Group) bool { return g.Group == tag })
	one.Coordinators, one.Controllers = []*Coordinator{}, []*Controller{}
	for i, g := range one.Groups {
		one.Groups[i] = g.withPartitions()
	}
	return &one
}

// Keep returns the wanted rows in a new slice, since readings share theirs. It is never nil, which the JSON would show as null.
func Keep[Row any](rows []*Row, wanted func(*Row) bool) []*Row {
	return slices.DeleteFunc(append([]*Row{}, rows...), func(row *Row) bool { return !wanted(row) })
}

// withPartitions has those first that are lost or late by whole minutes, and otherwise keeps their order.
func (g *Group) withPartitions() *Group {
	own := *g
	own.Partitions = []*GroupPartition{}
	if g.hub == nil {
		return &own
	}
	for _, p := range g.hub.GroupPartitions(g.name) {
		own.Partitions = append(own.Partitions, groupPartitionOf(&p))
	}
	slices.SortStableFunc(own.Partitions, func(a, b *GroupPartition) int {
		return cmp.Or(a.compareLoss(&b.Backlog), cmp.Compare(int64(b.LagTime.N/minute), int64(a.LagTime.N/minute)))
	})
	return &own
}
