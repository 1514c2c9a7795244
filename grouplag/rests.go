package grouplag

import (
	"slices"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// mostRests is how many resting partitions a decision has in all, shared among the groups that have several. Each takes
// many times the memory of its commit, and up to three series. Without a limit, an outage that stalled every
// group of a large cluster could end the watcher just when it is needed.
const mostRests = 5000

// ration keeps each topic's worst partitions, and the group's share of mostRests. That goes to the
// partitions whose owner has gone longest without a commit, since the others may only be waiting for their turn.
func (d *description) ration(listed []reading, owners map[instrument.Member]*verdict.Owner, facts *verdict.Group) []reading {
	if !slices.ContainsFunc(listed, func(r reading) bool { return !r.worst }) {
		return listed
	}
	d.resting++
	room := max(mostRests/max(d.resting, d.restedBefore), 1)
	if len(listed) <= room {
		return listed
	}
	for i := range listed {
		if m := listed[i].commit.owner; m != nil {
			listed[i].ownerMovedAt = owners[m.Member].MovedAt
		}
	}
	slices.SortStableFunc(listed, func(a, b reading) int { return a.ownerMovedAt.Compare(b.ownerMovedAt) })
	kept := listed[:room]
	for _, r := range listed[room:] {
		if r.worst {
			kept = append(kept, r)
		} else if r.StalledTime.Value >= facts.Notice() {
			facts.Unlisted++
		}
	}
	return kept
}
