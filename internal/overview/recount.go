package overview

import (
	"slices"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// cut is the metrics of which the SDK's limit on series has hidden some.
type cut []string

func (c cut) has(name string) bool { return slices.Contains(c, name) }

// mendSums replaces or leaves out each sum that would lack the series that were cut.
func (t *Thread) mendSums(c cut) {
	if c.has(semconv.RecordsLag) {
		t.Lag = t.lagSum
	}
	for name, sum := range map[string]*Value{
		semconv.RecordsLagSum: &t.Lag, semconv.RecordsUncommitted: &t.Uncommitted, semconv.RestoreRemainingRecordsTotal: &t.RestoreLeft,
		semconv.RecordsConsumedTotal: &t.Consumed, semconv.RecordsExpiredTotal: &t.Expired,
		semconv.ProcessTotal: &t.Processed, semconv.FailedProcessTotal: &t.Failed,
	} {
		if c.has(name) {
			*sum = Value{}
		}
	}
}

func (o *Output) mendSums(c cut) {
	if c.has(semconv.RecordSendTotal) {
		o.Sent, o.Failed = Value{}, Value{}
	}
}

// recountGroups asks the watchers themselves, for when the SDK's limit on series has cut some topics out of the groups' sums.
func (r *Reading) recountGroups() {
	for _, g := range r.Groups {
		g.recount()
	}
	slices.SortFunc(r.Groups, compareGroups)
}

func (g *Group) recount() {
	if g.hub == nil {
		g.Lag = Value{}
		return
	}
	topics, unnamed := map[string]*GroupTopic{}, g.Unknowns
	for _, t := range g.Topics {
		unnamed -= t.Unknowns
		topics[t.Topic], t.Lag, t.Unknowns = t, Value{}, 0
	}
	for _, p := range g.hub.GroupPartitions(g.name) {
		name := semconv.Text(p.Topic)
		if topics[name] == nil {
			topics[name] = &GroupTopic{Topic: name, group: g}
			g.Topics = append(g.Topics, topics[name])
		}
		if t := topics[name]; p.Lag.OK {
			t.Lag.add(Of(float64(p.Lag.Value)))
		} else {
			t.Unknowns++
		}
	}
	g.GroupBacklog = GroupBacklog{Unknowns: unnamed}
	g.sumTopics()
}
