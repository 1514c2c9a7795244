package overview

import (
	"slices"
	"time"
)

// kafka finds what the cluster is to blame for. Any goroutine of the process may be waiting for it.
func (d *diagnosis) kafka() {
	silent := list(d, "cluster", d.Threads, func(t *Thread) *Problem {
		p := d.waiting(t.ClusterSilent, t.Client, "%s: no broker has answered for %s", Name(t.ID))
		if p == nil {
			return warning(d.waiting(t.OffsetsAge, t.Client, "%s: a look-up has had no answer for %s, so lag is too low", Name(t.ID)))
		}
		d.explained[t] = true
		p.Critical = p.Critical && !d.history.surely(t.Client, recordHandedOver, d.notice())
		return p
	})
	blocked := list(d, "output", d.Outputs, func(o *Output) *Problem {
		return d.waiting(o.PendingTime, o.Client, "%s: output is blocked, and a record has waited for %s to be written", Name(o.ID))
	})
	list(d, "output", d.Outputs, func(o *Output) *Problem {
		return d.failing(o.Client, outputFailed, outputWritten, count(o.Failed.N, "record")+" could not be written")
	})
	list(d, "output", d.Outputs, func(o *Output) *Problem {
		return d.failing(o.Client, transactionAborted, transactionCommitted, count(o.Aborts.N, "transaction")+" ended in an abort")
	})
	// Some producers give up after a while, and the application tries again.
	refused := slices.ContainsFunc(d.Outputs, func(o *Output) bool {
		return d.history.surely(o.Client, outputFailed, d.limit) && !d.history.surely(o.Client, outputWritten, d.notice())
	})
	// A call that was held up may take a moment more to return.
	d.waitsForKafka = d.history.holds(Client{}, waitedForKafka, silent || blocked || refused, d.notice())
}

// restore finds state that is being rebuilt. Callbacks and handlers may wait for it, as long as it moves.
func (d *diagnosis) restore() {
	restores := list(d, "restore", d.Threads, func(t *Thread) *Problem {
		moves := slices.ContainsFunc(t.partitions, func(p *Partition) bool {
			return p.RestoreLeft.N > 0 && (p.RestoreTime.Known || !d.stuck(p.Stalled))
		})
		if !moves {
			return nil
		}
		d.explained[t] = true
		return &Problem{Text: Name(t.ID) + ": state is being restored, with " + count(t.RestoreLeft.N, "offset") + " left", Where: t.String()}
	})
	d.restores = d.history.holds(Client{}, restoredState, restores, d.notice())
}

// stuckCode finds where the application's own code does not return, which is what a restart can cure.
func (d *diagnosis) stuckCode() {
	own := func(t *Thread, p *Problem) *Problem {
		if p != nil {
			p.Critical = p.Critical && !d.restores
			p.Restart, d.explained[t] = p.Critical && !d.waitsForKafka, true
		}
		return p
	}
	list(d, "processing", d.Partitions, func(p *Partition) *Problem {
		return own(p.thread, d.waiting(p.InProcess, p.Client, "%s: a record has been in process for %s", p.Name()))
	})
	list(d, "rebalance", d.Threads, func(t *Thread) *Problem {
		return own(t, d.waiting(t.InCallback, t.Client, "%s callback has been running for %s", Name(t.ID)+": the "+t.Callback))
	})
	list(d, "processing", d.Threads, func(t *Thread) *Problem {
		// Outside a group nothing asks for polls, so a consumer that has read all it wants may rest.
		needed := t.Group != "" || d.slow(t.Stalled)
		// One that stopped as a rebalance began is waiting for that, as in a commit on kafka-go.
		rejoins := t.Rebalances.N > 0 && t.Rebalancing.Known && t.LastPoll.N-t.Rebalancing.N < d.notice().Seconds()/2
		if !needed || rejoins || d.explained[t] || d.worksThroughPoll(t) {
			return nil
		}
		return own(t, d.waiting(t.LastPoll, t.Client, "%s: the loop has not polled for %s", Name(t.ID)))
	})
}

// worksThroughPoll reports whether t is getting through the records that it was handed.
func (d *diagnosis) worksThroughPoll(t *Thread) bool {
	// What came within notice of the last poll may have been the end of the work before it.
	lately := min(d.limit, time.Duration(t.LastPoll.N*float64(time.Second))-d.notice())
	commits := d.history.surely(t.Client, commitMoved, lately) || slices.ContainsFunc(t.partitions, func(p *Partition) bool {
		return p.Uncommitted.N > 0 && p.CommitStalled.Known && p.CommitStalled.N < lately.Seconds()
	})
	handles := t.InProcess.Known || t.ProcessLatency.Known && d.history.maybe(t.Client, recordDone, lately)
	return commits || d.history.surely(t.Client, recordDone, lately) || handles && !d.history.only(t.Client, recordFailed, recordDone, d.limit)
}
