package fetch

import (
	"context"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

const commitsTask = "read the group's commits"

// Committed records the group's commit of an owned partition, or with an unknown
// offset that it has none. It is for a Tracker whose [Source] has neither Claims nor Commits.
func (t *Tracker) Committed(tp TopicPartition, commit Offset) {
	c := t.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.assignment.find(tp); p != nil {
		p.state.Committed(commit.offset, c.set.Now())
	}
}

// askCommits looks up the commits of partitions that may have uncommitted records, in one request.
func (r *refresher) askCommits() {
	c := r.consumer
	if r.source.Commits == nil {
		return
	}
	var partitions []*ownedPartition
	var requests []partition.CommitRequest
	var names []TopicPartition
	now := c.set.Now()
	c.eachPartition(func(p *ownedPartition) {
		if request, wanted := p.state.RequestCommit(now); wanted {
			partitions, requests, names = append(partitions, p), append(requests, request), append(names, p.TopicPartition)
		}
	})
	if len(partitions) == 0 || r.runner.Busy(commitsTask, nil) {
		return
	}
	r.runner.Go(commitsTask, func(ctx context.Context) error {
		commits, err := r.source.Commits(ctx, names)
		now := c.set.Now()
		c.inStrides(len(partitions), func(i int) {
			p := partitions[i]
			switch commit, listed := commits[p.TopicPartition]; {
			case commits == nil && err == nil:
				p.state.CommitUnused()
			case listed || err == nil:
				p.state.CommitFound(requests[i], commit.offset, now)
			}
		})
		return err
	})
}
