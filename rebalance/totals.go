package rebalance

import (
	"slices"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/identity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// totals count whole rebalances and commits. They pass on to the next Tracker of the same identity.
type totals struct {
	seen          bool // a rebalance has begun
	total, failed int64

	commitSeen    bool // the outcome of a commit has been told
	failedCommits int64
}

func (r *Tracker) totals() totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.group.totals
}

// trackers reports the totals of a provider's Trackers, also after they have closed.
var trackers = instrument.Shared[*Tracker]{
	Scope: identity.Rebalance,
	Instruments: func(set *instrument.Set) func(o metric.Observer, open, closed []*Tracker) {
		total, failed := set.Counter(semconv.RebalanceTotal), set.Counter(semconv.FailedRebalanceTotal)
		failedCommits := set.Counter(semconv.FailedCommitTotal)
		return func(o metric.Observer, open, closed []*Tracker) {
			for _, r := range slices.Concat(open, closed) {
				t, tags := r.totals(), r.groupInstruments.observing
				if t.seen {
					o.ObserveInt64(total, t.total, tags...)
				}
				if t.seen && !r.set.Config.FailuresUnseen {
					o.ObserveInt64(failed, t.failed, tags...)
				}
				if t.commitSeen {
					o.ObserveInt64(failedCommits, t.failedCommits, tags...)
				}
			}
		}
	},
}
