package overview

import (
	"cmp"
	"slices"
)

func (t *Thread) sumPartitions() {
	slices.Sort(t.ThreadIDs)
	for _, p := range t.partitions {
		t.add(&p.Backlog)
		t.InProcess.raise(p.InProcess)
		t.Uncommitted.add(p.Uncommitted)
		t.RestoreLeft.add(p.RestoreLeft)
	}
	if slices.ContainsFunc(t.partitions, (*Partition).undated) {
		t.forgetZeroAge()
	}
}

// noticeable is the wait, in seconds, below which partitions are not ranked by it. Healthy ones wait that long for a commit.
const noticeable = 10

// compare puts the worse first: by loss, by a record that is stuck, by any other wait, and then by lag.
func (p *Partition) compare(other *Partition) int {
	steps := func(seconds float64) int64 { return int64(seconds / noticeable) }
	waited := func(p *Partition) int64 { return steps(max(p.Stalled.N, p.CommitStalled.N, p.TransactionStalled.N)) }
	if order := cmp.Or(
		p.compareLoss(&other.Backlog), cmp.Compare(steps(other.InProcess.N), steps(p.InProcess.N)),
		cmp.Compare(waited(other), waited(p)), p.compareLag(&other.Backlog),
	); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Number.N, other.Number.N), p.Client.compare(other.Client))
}
