package verdict

import (
	"slices"
	"strconv"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/words"
)

// step is a row of the table.
type step struct {
	// find reports the waits of one client.
	find func(t *trial)

	// explains says which kinds, in the rows below, such a wait can be the cause of. It is nil for none.
	explains func(symptom Kind) bool

	// reaches says which other clients it can hold up. It is nil for none, and the rows that have it come first.
	reaches func(cause, symptom *Client) bool

	// kafka says that what it explains is waiting with good reason, and gets the whole limit again once that is over.
	kafka bool
}

// steps has each cause before its symptoms. One stuck step backs up into others: blocked
// output stops the handler, which stops the polls, which stalls every partition.
var steps = []step{
	{find: (*trial).cluster, explains: anything, reaches: sameCluster, kafka: true},
	{find: (*trial).heldProducer, explains: anything, reaches: wholeProcess},
	{find: (*trial).output, explains: anything, reaches: wholeProcess, kafka: true},
	{find: (*trial).transaction, explains: anything, reaches: wholeProcess, kafka: true},
	{find: (*trial).restore, explains: anything, reaches: wholeProcess, kafka: true},
	{find: (*trial).dropping, explains: only(Failing), reaches: wholeProcess},
	{find: (*trial).commitTries, explains: anyWait, kafka: true},
	{find: (*trial).handler, explains: anyWait},
	{find: (*trial).callback, explains: anyWait},
	{find: (*trial).retry, explains: anyWait},
	{find: (*trial).failing, explains: only(Commit, Stall)},
	{find: (*trial).poll, explains: anyWait},
	{find: (*trial).rebalance, explains: anyWait},
	{find: (*trial).partitions},
}

func anything(Kind) bool { return true }

func anyWait(symptom Kind) bool { return symptom != Failing }

func only(kinds ...Kind) func(Kind) bool {
	return func(symptom Kind) bool { return slices.Contains(kinds, symptom) }
}

// wholeProcess is for a wait that any goroutine may be caught in.
func wholeProcess(_, symptom *Client) bool { return !symptom.Watcher }

// sameCluster leaves a client that makes look-ups of its own to what those show.
func sameCluster(cause, symptom *Client) bool { return !cause.Watcher && !symptom.Consumer.Present }

func waiting(kind Kind, at Place, since time.Time, sentence string) Problem {
	return Problem{Wait: Wait{Place: at, Since: since, Kind: kind}, sentence: sentence}
}

func (t *trial) cluster() {
	// While records still arrive, it is only our look-ups that fail.
	if c := &t.client.Consumer; !c.SilentSince.IsZero() {
		t.report(finding{
			Problem: waiting(Cluster, Place{}, Latest(c.SilentSince, c.HandedAt), "{who}: no broker has answered for {time}"),
			scale:   t.client.lookedUp(),
		})
	}
}

func (t *trial) heldProducer() {
	p := waiting(HandlerStuck, Place{}, t.client.Adapter.HeldSince,
		"{who}: the application's callback or channel has not taken the result of a send for {time}, which holds the producer up")
	p.HoldsProducer = true
	t.report(finding{Problem: p, scale: t.client.exact(), blocked: true})
}

func (t *trial) output() {
	c := t.client
	t.report(finding{
		Problem: waiting(OutputBlocked, Place{}, c.Producer.PendingSince, "{who}: output is blocked, and a record has waited for {time} to be written"),
		scale:   c.exact(),
	})
	// Some producers give up after a while, and the application may try again.
	for _, r := range c.Past.refused {
		if r.Last.Sub(r.Since) < c.Notice()/2 {
			continue
		}
		tries := !c.Producer.PendingSince.IsZero() || max(r.Gap, age(r.Last, t.now)) <= c.Notice()*3/4
		t.report(finding{
			Problem: waiting(OutputBlocked, inTopic(r.topic), r.Since, "{who}: every send to {place} has failed for {time}"),
			scale:   c.exact(),
			explains: func(symptom *finding, began time.Time) bool {
				// Code that waits for its send tries again and again, and has done nothing else since the first failure.
				return tries && began.Sub(r.Since) <= c.Notice() || t.countsFailedSends(symptom, r.topic)
			},
		})
	}
}

// countsFailedSends reports whether a finding is about this client's failed sends to a topic, or about a handler that
// began to fail with them. Those begin only when the producer gives up, which may be minutes after it was blocked.
func (t *trial) countsFailedSends(f *finding, topic string) bool {
	dropped := &t.client.Past.dropped
	if dropped.place != inTopic(topic) {
		return false
	}
	return f.Kind == Dropping && f.trial == t || f.Kind == Failing && f.Since.Sub(dropped.since).Abs() <= t.client.Notice()
}

func (t *trial) transaction() {
	c := t.client
	if aborts := c.Producer.Aborts; aborts.Last.After(aborts.Since) && within(aborts.Last, c.lately(), t.now) {
		t.report(finding{Problem: waiting(Transaction, Place{}, aborts.Since, "{who}: every transaction has aborted for {time}"), scale: c.exact()})
	}
	if calls := c.Adapter.Transactions; within(calls.Last, c.Notice(), t.now) {
		t.report(finding{Problem: waiting(Transaction, Place{}, calls.Since, "{who}: a transaction has waited for its coordinator for {time}"), scale: c.exact()})
	}
}

// restore goes by the whole process, in which changelogs may be read one after another.
func (t *trial) restore() {
	c := t.client
	for i := range c.Consumer.Partitions {
		p := &c.Consumer.Partitions[i]
		if restoredAt(c, p, t.now).IsZero() {
			continue
		}
		t.subject.RestoreLeft += p.RestoreLeft
		unread := c.Adapter.Channels && !p.Drained || c.Consumer.Polls && !c.Consumer.PolledAt.After(t.restoredAt.Add(c.lookedUp().warning))
		t.report(finding{
			Problem: waiting(Restore, p.Place, t.restoredAt, "{place}: state is being restored, and none has been read for {time}"),
			scale:   c.lookedUp(), blocked: unread,
		})
	}
}

// restoredAt returns when the restore of p last moved, and the zero time if it has none.
func restoredAt(c *Client, p *Partition, now time.Time) time.Time {
	switch {
	case p.RestoreLeft == 0 || p.Paused:
		return time.Time{}
	case p.UnreadSince.IsZero() && within(Latest(p.HandedAt, c.lastAssigned()), c.lookedUp().warning, now):
		return now
	default:
		return p.UnreadSince
	}
}

func lastRestored(clients []Client, now time.Time) (at time.Time) {
	for i := range clients {
		c := &clients[i]
		for j := range c.Consumer.Partitions {
			at = Latest(at, restoredAt(c, &c.Consumer.Partitions[j], now))
		}
	}
	return at
}

func (t *trial) dropping() {
	t.reportShare(Dropping, &t.client.Past.dropped, "{who}: {count} could not be written")
}

func (t *trial) failing() {
	t.reportShare(Failing, &t.client.Past.givenUp, "{who}: {count} failed in the handler, and did not succeed later")
}

func (t *trial) reportShare(kind Kind, s *share, sentence string) {
	const least = 5
	f := finding{Problem: waiting(kind, s.place, s.since, sentence)}
	switch {
	case s.failures < least || s.failures*100 < s.records:
		return
	case s.failures*10 < s.records:
		f.Level = Warning
	default:
		f.Level = Critical
	}
	f.count = strconv.FormatInt(s.failures, 10) + " of the latest " + words.Count(max(s.records, s.failures), "record")
	f.Until = t.now.Add(2 * t.client.Notice())
	if kind == Failing { // Only the commit of an application that gives up on every record has to rest.
		f.explains = func(*finding, time.Time) bool { return f.Level == Critical }
	}
	t.report(f)
}

// commitTries finds an application that is trying to commit, and so is not to blame for what waits behind that.
func (t *trial) commitTries() {
	c := t.client
	m, calls := &c.Membership, c.Adapter.Commits
	// A client that is evicted while it tries has no partition left to show what is uncommitted.
	uncommitted := !c.Consumer.Present || within(calls.Last, c.Notice(), t.now) ||
		slices.ContainsFunc(c.Consumer.Partitions, func(p Partition) bool { return p.Uncommitted > 0 })
	switch {
	case m.Refusals.Last.After(m.Refusals.Since) && within(Latest(m.Refusals.Last, calls.Last), c.lately(), t.now) && uncommitted:
		since := Latest(m.Refusals.Since, c.Consumer.CommittedAt) // If only some partitions are refused, the last row finds those.
		t.report(finding{Problem: waiting(CommitRefused, Place{}, since, "{who}: every commit has failed for {time}"), scale: c.exact()})
	case !within(calls.Last, c.Notice(), t.now):
	case !m.RebalanceSince.IsZero() && m.Rebalances > 0:
		t.report(finding{Problem: waiting(Rebalance, Place{}, Earliest(calls.Since, m.RebalanceSince), rejoining), scale: c.exact()})
	default:
		t.report(finding{Problem: waiting(Commit, Place{}, calls.Since, "{who}: a commit has waited for the coordinator for {time}"), scale: c.exact()})
	}
}

func (t *trial) handler() {
	for _, w := range t.client.Handler.Active {
		t.report(finding{
			Problem: waiting(HandlerStuck, w.Place, w.Since, "{place}: a record has been in process for {time}"),
			scale:   t.client.exact(), blocked: true, written: w.Written,
		})
	}
}

func (t *trial) callback() {
	m := &t.client.Membership
	f := finding{Problem: waiting(Callback, Place{}, m.CallbackSince, "{who}: the {name} callback has been running for {time}"), scale: t.client.exact(), blocked: true}
	f.name = m.Callback
	t.report(f)
}

const retried = "{place}: a record has failed, and been tried again, for {time}"

func (t *trial) retry() {
	c := t.client
	for _, r := range c.Handler.Retries {
		// The only sure sign that the application has given up is that the next try does not come.
		if within(r.Last, min(2*r.Gap+c.Notice()/2, c.StuckAfter), t.now) {
			t.report(finding{Problem: waiting(Retried, r.Place, r.Since, retried), scale: c.exact()})
		}
	}
	if len(c.Handler.Retries) > 0 || !within(c.Handler.FailedAt, c.lately(), t.now) {
		return
	}
	for i := range c.Consumer.Partitions { // A handler that is not told the offsets cannot know a retry.
		if p := &c.Consumer.Partitions[i]; c.Handler.FailedAt.After(p.RereadSince) {
			t.report(finding{Problem: waiting(Retried, p.Place, p.RereadSince, retried), scale: c.lookedUp()})
		}
	}
}

// poll finds a loop that has work to do, and neither asks for it nor tries anything else.
func (t *trial) poll() {
	c := t.client
	tried := Latest(c.Consumer.PolledAt, c.Consumer.CommittedAt, c.Handler.BeganAt, c.Handler.EndedAt, c.Adapter.Commits.Last, c.Adapter.Transactions.Last)
	leftWork := c.Adapter.LeavesWithoutPolls && !c.Past.oldestWaiting.IsZero()
	if left := c.Adapter.LeftSince; (!left.IsZero() || leftWork) && len(c.Consumer.Partitions) == 0 {
		t.report(finding{
			Problem: waiting(Poll, Place{}, Latest(left, tried), "{who}: the loop has not called its consumer for {time}, so that is out of its group"),
			scale:   c.exact(), blocked: true,
		})
	}
	if !c.Consumer.Polls {
		return
	}
	var oldest Wait
	for i := range c.Consumer.Partitions {
		p := &c.Consumer.Partitions[i]
		if since := t.needsPoll(p); !since.IsZero() && (oldest.Since.IsZero() || since.Before(oldest.Since)) {
			oldest = Wait{Place: p.Place, Since: since}
		}
	}
	if !oldest.Since.IsZero() {
		f := finding{Problem: waiting(Poll, oldest.Place, Latest(oldest.Since, tried), "{who}: the loop has not polled for {time}"), scale: c.exact(), blocked: true}
		f.time = age(c.Consumer.PolledAt, t.now)
		t.report(f)
	}
}

// needsPoll returns since when p has had work for the loop.
func (t *trial) needsPoll(p *Partition) time.Time {
	c := t.client
	switch {
	case p.Paused || p.RestoreLeft > 0 || c.Consumer.PolledAt.IsZero() && (p.Drained || t.everHanded):
		return time.Time{} // In the last case the application polls where we cannot see it.
	case p.Finished || c.Adapter.CommitsAtPoll:
		return p.UnreadSince
	default:
		return Earliest(p.UnreadSince, p.UncommittedSince)
	}
}

const rejoining = "{who}: it has been trying to join its group again for {time}"

// rebalance leaves a client that has never joined to the warning that nothing is assigned.
func (t *trial) rebalance() {
	m := &t.client.Membership
	f := finding{Problem: waiting(Rebalance, Place{}, m.RebalanceSince, rejoining), scale: t.client.exact()}
	if m.Rebalances > 0 {
		t.report(f)
	} else if !f.Since.IsZero() {
		t.noteStartWait(&f)
	}
}
