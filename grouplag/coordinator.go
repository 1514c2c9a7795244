package grouplag

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

// groupsPerLookUp keeps all of a large cluster's commits from being in memory twice.
const groupsPerLookUp = 500

// askCoordinator looks up a broker's groups, their members and their commits. It reports whether any commits came.
func (r *round) askCoordinator(broker int32) (answered bool) {
	var groups []Group
	r.do(fmt.Sprintf("list groups at broker %d", broker), func(ctx context.Context) (err error) {
		var listed []Group
		askedAt, complete := r.set.Now(), false
		defer r.locked(func(c *cluster, _ time.Duration) { groups = c.applyListing(broker, listed, complete, askedAt) })
		listed, err = r.source.List(ctx, broker)
		complete = err == nil
		return err
	})
	r.describe(broker, groups)
	return r.askCommits(broker, groups)
}

// allowed leaves out the groups that a task has been denied lately.
func (r *round) allowed(task string, groups []Group) []Group {
	denied := r.runner.DeniedGroups(task)
	return slices.DeleteFunc(slices.Clone(groups), func(g Group) bool { return denied[g.ID] })
}

func (r *round) describe(broker int32, groups []Group) {
	task := fmt.Sprintf("describe groups at broker %d", broker)
	r.locked(func(c *cluster, _ time.Duration) { groups = c.toDescribe(groups, r.number) })
	if groups = r.allowed(task, groups); len(groups) == 0 || r.source.Describe == nil {
		return
	}
	r.do(task, func(ctx context.Context) (err error) {
		var answers []Description
		defer r.locked(func(c *cluster, _ time.Duration) { c.applyDescriptions(groups, answers) })
		answers, err = r.source.Describe(ctx, broker, groups)
		if denial, denied := errors.AsType[*lookup.Denial](err); denied {
			r.locked(func(c *cluster, _ time.Duration) { c.denyDescriptions(denial.Groups) })
		}
		return err
	})
}

func (r *round) askCommits(broker int32, watched []Group) (answered bool) {
	task := fmt.Sprintf("read commits at broker %d", broker)
	if groups := r.allowed(task, watched); len(groups) > 0 {
		r.do(task, func(ctx context.Context) (failure error) {
			for some := range slices.Chunk(groups, groupsPerLookUp) {
				askedAt := r.set.Now()
				answers, err := r.source.Commits(ctx, broker, some)
				// A group at a time, so that collection gets its turn at the lock.
				for i := range answers {
					r.locked(func(c *cluster, now time.Duration) { c.applyCommits(broker, &answers[i], askedAt, now) })
				}
				answered, failure = answered || len(answers) > 0, lookup.Worse(failure, err)
				if _, denied := errors.AsType[*lookup.Denial](err); err != nil && !denied && len(answers) == 0 {
					break // The broker is away, and would fail the rest too.
				}
			}
			return failure
		})
	}
	// In every round, since a group may go and come back while it is left out of the requests.
	denied := r.runner.DeniedGroups(task)
	r.locked(func(c *cluster, _ time.Duration) { c.applyDenials(watched, denied) })
	return answered
}
