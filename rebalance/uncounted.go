package rebalance

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// CommitEndedUncounted replaces [Tracker.CommitEnded] once the client is known to make other commits too, whose
// outcome is not seen. The verdict still hears of a failure, but failed-commit-total would be too low, and so is absent.
func (r *Tracker) CommitEndedUncounted(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g := &r.group
	if g.commitSeen, g.commitTimed = false, true; err == nil {
		g.refusals = verdict.Tries{}
		return
	}
	g.refusal, g.refusedAt = err, [2]time.Time{time.Now(), g.refusedAt[0]}
	g.refusals.Note(g.refusedAt[0], r.set.StuckAfter())
}
