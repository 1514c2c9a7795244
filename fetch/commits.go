package fetch

import "context"

const commitsTask = "read the group's commits"

// askCommits looks up the commits of partitions that may be stalled, in one request.
func (r *refresher) askCommits() {
	c := r.consumer
	if r.source.Commits == nil || r.runner.Busy(commitsTask, nil) {
		return
	}
	var partitions []*ownedPartition
	var names []TopicPartition
	now := c.set.Now()
	c.eachPartition(func(p *ownedPartition) {
		if p.state.WantsCommit(now) {
			partitions, names = append(partitions, p), append(names, p.TopicPartition)
		}
	})
	if len(partitions) == 0 {
		return
	}
	r.runner.Go(commitsTask, func(ctx context.Context) error {
		commits, err := r.source.Commits(ctx, names)
		now := c.set.Now()
		c.inStrides(len(partitions), func(i int) {
			partitions[i].state.Committed(commits[partitions[i].TopicPartition].offset, now)
		})
		return err
	})
}
