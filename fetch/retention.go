package fetch

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	// retentionRefreshes is for how many refreshes a topic's retention is kept.
	retentionRefreshes = 60

	// retentionTries is how many look-ups in a row may fail before it is unknown.
	retentionTries = 3

	retentionTask = "read the topics' retention, for records-lead-time"
)

// retentionState is what is known of a topic's retention.
type retentionState struct {
	retention time.Duration // 0 or less if unlimited or unknown
	askAt     time.Duration
	failures  int
}

// askRetention looks up the topics whose retention is new or old, in one request.
func (r *refresher) askRetention(topics map[string]*topic) {
	if r.source.Retention == nil || len(topics) == 0 {
		return
	}
	r.lanes.Go(retentionTask, func(ctx context.Context) error {
		var answers map[string]time.Duration
		defer func() { r.applyRetention(topics, answers) }() // A panic is a failure too.
		answers, err := r.source.Retention(ctx, slices.Sorted(maps.Keys(topics)))
		return err
	})
}

func (r *refresher) applyRetention(topics map[string]*topic, answers map[string]time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, t := range topics {
		refreshes := retentionRefreshes
		if retention, answered := answers[name]; answered {
			t.retention, t.failures = retention, 0
		} else {
			// A refusal is likely to last, and each one is in the broker's audit log.
			refreshes = min(1<<min(t.failures, 8), retentionRefreshes)
			if t.failures++; t.failures >= retentionTries {
				t.retention = 0
			}
		}
		t.askAt = r.set.Now() + time.Duration(refreshes)*r.interval - r.interval/2
	}
}
