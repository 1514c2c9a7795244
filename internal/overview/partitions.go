package overview

import (
	"cmp"
	"slices"
	"time"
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
	if slices.ContainsFunc(t.partitions, func(p *Partition) bool { return !p.Lag.Known && p.LagTime.N > 0 }) {
		t.Lag = Value{} // Records wait there, and no look-up says how many.
	}
}

// LossText agrees with the verdict, for which one offset that a consumer has missed may be only a marker.
func (p *Partition) LossText() string {
	if p.Lead == Of(-1) {
		return Absent
	}
	return p.Backlog.LossText()
}

// usualWait is how long a healthy partition may wait for a commit.
const usualWait = 10 * time.Second

// compare puts the worse first: by loss, by a record that is stuck, by any other wait, and then by lag.
// Waits count in whole steps, so that healthy partitions are not shuffled by theirs.
func (p *Partition) compare(other *Partition, step time.Duration) int {
	steps := func(seconds float64) int64 { return int64(seconds / step.Seconds()) }
	waited := func(p *Partition) int64 { return steps(max(p.Stalled.N, p.CommitStalled.N, p.TransactionStalled.N)) }
	if order := cmp.Or(
		p.compareLoss(&other.Backlog), cmp.Compare(steps(other.InProcess.N), steps(p.InProcess.N)),
		cmp.Compare(waited(other), waited(p)), p.compareLag(&other.Backlog),
	); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Number.N, other.Number.N), p.Client.compare(other.Client))
}
