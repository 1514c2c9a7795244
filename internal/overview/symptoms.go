package overview

import "slices"

// failures finds what a consumer tries and fails to do.
func (d *diagnosis) failures() {
	list(d, "processing", d.Threads, func(t *Thread) *Problem {
		return d.failing(t.Client, recordFailed, recordDone, count(t.Failed.N, "record")+" failed in the handler")
	})
	list(d, "commit", d.Threads, func(t *Thread) *Problem {
		return d.failing(t.Client, commitFailed, commitMoved, count(t.FailedCommits.N, "commit")+" failed")
	})
	list(d, "rebalance", d.Threads, func(t *Thread) *Problem {
		if d.explained[t] {
			return nil
		}
		if t.Assigned.Known && t.Assigned.N == 0 && !t.Rebalancing.Known && !slices.ContainsFunc(d.Threads, t.sharesWork) {
			return &Problem{Text: Name(t.ID) + ": no partition is assigned, so it is a spare, or its topic does not exist", Where: t.String()}
		}
		if t.Rebalances.N == 0 {
			return warning(d.waiting(t.Rebalancing, t.Client, "%s: it has not joined its group in %s, so check its topics and settings", Name(t.ID)))
		}
		return d.waiting(t.Rebalancing, t.Client, "%s: it has been trying to join its group again for %s", Name(t.ID))
	})
}

// waits finds the partitions on which records wait with no cause found.
func (d *diagnosis) waits() {
	catchingUp, excused := map[*Thread]bool{}, map[*Thread]bool{}
	for _, t := range d.Threads {
		catchingUp[t] = d.catchesUp(t)
		// The last records of a partition are no lag, and may take a while.
		excused[t] = d.history.holds(t.Client, caughtUpSome, catchingUp[t], 2*d.notice())
	}
	unexplained := func(p *Partition, wait Value, format string) *Problem {
		if d.explained[p.thread] || d.restores {
			return nil
		}
		// A client that keeps joining its group again, and rereads what it has not committed, is not catching up.
		if d.stuck(p.CommitStalled) && d.history.twice(p.Client, joinedGroup, 2*d.notice()) {
			return d.waiting(wait, p.Client, format, p.Name())
		}
		if catchingUp[p.thread] {
			format = "%s: records have waited for %s, while other partitions are worked off"
		}
		if excused[p.thread] {
			return warning(d.waiting(wait, p.Client, format, p.Name()))
		}
		return d.waiting(wait, p.Client, format, p.Name())
	}
	list(d, "fetch", d.Partitions, func(p *Partition) *Problem {
		return unexplained(p, p.Stalled, "%s: records wait, and there has been no progress for %s")
	})
	list(d, "commit", d.Partitions, func(p *Partition) *Problem {
		if d.slow(p.Stalled) {
			return nil
		}
		// Sarama does not show whether it tries to commit, and is told by having no polls.
		if t := p.thread; t.ProcessLatency.Known && t.LastPoll.Known && !t.FailedCommits.Known && !excused[t] {
			return warning(unexplained(p, p.CommitStalled, "%s: records are being finished, and no commit has been tried for %s"))
		}
		return unexplained(p, p.CommitStalled, "%s: records were handed over, and the commit has not moved for %s")
	})
	list(d, "fetch", d.Partitions, func(p *Partition) *Problem {
		return warning(d.waiting(p.TransactionStalled, p.Client, "%s: a producer has left a transaction open for %s, and records wait behind it", p.Name()))
	})
	list(d, "fetch", d.Partitions, func(p *Partition) *Problem {
		if d.explained[p.thread] || d.slow(p.Stalled) {
			return nil
		}
		problem := d.waiting(p.LagTime, p.Client, "%s: the oldest unread record has waited for %s", p.Name())
		if problem != nil { // A paused partition is never stalled, and without a commit nothing else shows its workers.
			problem.Critical = problem.Critical && p.Uncommitted.N > 0 && !p.CommitStalled.Known &&
				!d.history.maybe(p.Client, recordHandedOver, d.limit) && !p.thread.ProcessLatency.Known
		}
		return problem
	})
}

func warning(p *Problem) *Problem {
	if p != nil {
		p.Critical = false
	}
	return p
}

// sharesWork reports whether other is in t's group and has partitions.
func (t *Thread) sharesWork(other *Thread) bool {
	return other.Group == t.Group && other.Assigned.N > 0
}

// catchesUp reports whether t is busy with old work, so that a partition that rests may be waiting for its turn.
func (d *diagnosis) catchesUp(t *Thread) bool {
	lately := func(e event) bool { return d.history.surely(t.Client, e, d.notice()) }
	behind := slices.ContainsFunc(t.partitions, func(p *Partition) bool { return p.Stalled.Known && !d.slow(p.Stalled) && d.slow(p.LagTime) })
	return behind && (t.ProcessLatency.Known || lately(recordHandedOver)) ||
		d.slow(t.LastPoll) && d.worksThroughPoll(t) ||
		lately(commitMoved) && !d.history.maybe(t.Client, uncommittedGrew, d.notice())
}

// blindSpots finds the reasons why the page may show less than there is.
func (d *diagnosis) blindSpots() {
	list(d, "retention", d.Threads, func(t *Thread) *Problem {
		if t.RetentionUnknown.N == 0 {
			return nil
		}
		return &Problem{Text: Name(t.ID) + ": the retention of " + count(t.RetentionUnknown.N, "partition") + " cannot be read, so the time until loss is unknown", Where: t.String()}
	})
	if d.slow(d.GroupsAge) {
		text := "A broker has not answered the watcher for " + d.GroupsAge.words() + ", so some groups' values are old"
		d.problems = append(d.problems, Problem{Step: "cluster", Text: text, Critical: d.stuck(d.GroupsAge)})
	}
	if d.folded {
		d.problems = append(d.problems, Problem{Step: "metrics", Text: "Some rows are missing: give the MeterProvider sdkmetric.WithCardinalityLimit(0)"})
	}
}
