package partition_test

import (
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// commitPatience is how long look-ups of the commit may go unanswered, by docs/processing.md.
const commitPatience = 2 * refresh

// informant is who has last told of the commit in this assignment.
type informant uint8

const (
	nobody informant = iota
	fromClient
	fromCoordinator
)

// handover is the offset after some records, and when the State heard of them.
type handover struct {
	to int64
	at time.Duration
}

// commitQuestion is a look-up of the commit, with what had been heard when it began.
type commitQuestion struct {
	handed int64
	waits  int
}

// commitTruth judges records-uncommitted and commit-stalled-time.
type commitTruth struct {
	commit    int64 // as last told, or none
	informant informant
	waits     int // how often a wait for word of the commit has ended

	// The run is the records that have led the client to where it is. A seek back into it cuts it short, and any other ends it.
	records      []int64
	from, handed int64 // the offsets that it may span; handed is none without a run

	handovers []handover // since the commit last changed, across seeks and assignments

	checked     int64         // what handed was when the last answered look-up began
	silentSince time.Duration // when the oldest look-up without an answer began, or none

	// vague says that a client that does not show its first record has begun a run at an offset that the State could only guess.
	vague bool
}

func newCommitTruth() commitTruth {
	return commitTruth{commit: none, handed: none, checked: none, silentSince: none}
}

func (c *commitTruth) assigned(w *world) {
	c.informant, c.checked, c.silentSince = nobody, none, none
	c.endRun(w)
}

func (c *commitTruth) endRun(w *world) { c.records, c.from, c.handed = nil, w.client.fetchAt, none }

func (c *commitTruth) sought(w *world, to partition.Offset) {
	if !to.Known() || to.Value() > c.handed || to.Value() <= c.from {
		c.endRun(w)
		return
	}
	c.handed, c.records = to.Value(), c.records[:c.recordsBelow(to.Value())]
	// Only markers or deleted offsets are left, which a peek or look-up may have kept out of the run.
	c.vague = c.vague || len(c.records) == 0
}

func (c *commitTruth) recordsBelow(offset int64) int {
	n, _ := slices.BinarySearch(c.records, offset)
	return n
}

func (c *commitTruth) handedOver(w *world, records []int64) {
	if h := &w.heard; c.handed == none {
		if w.client.polls || w.client.showsFirst {
			c.from = records[0]
		} else if h.guessing() {
			c.vague, c.from = true, 0
		}
	}
	c.records, c.handed = append(c.records, records...), records[len(records)-1]+1
	c.handovers = append(c.handovers, handover{c.handed, w.now})
}

// lost leaves out offsets that polls have jumped over, since they were not handed over.
func (c *commitTruth) lost(w *world, lost partition.Lost) {
	if !w.client.polls || c.handed == none {
		return
	}
	c.from = max(c.from, lost.Expired.To)
	// The client may have gone back for what it skipped before a look-up showed the skip.
	if s := lost.Skipped; c.handed >= s.To && c.recordsBelow(s.To) == c.recordsBelow(s.From) {
		c.from = max(c.from, s.To)
	}
}

func (c *commitTruth) told(w *world, commit int64, by informant) {
	if commit != c.commit {
		c.commit, c.handovers = commit, append(c.handovers[:0], handover{c.handed, w.now})
	}
	c.informant = by
	c.stopWaiting()
}

// stopWaiting makes the look-ups that are on their way void.
func (c *commitTruth) stopWaiting() {
	c.silentSince = none
	c.waits++
}

func (c *commitTruth) claimed(w *world, claim *partition.Claim) {
	commit := int64(none)
	if claim.Commit.Known() {
		commit = claim.Commit.Value()
	}
	switch given := commit != none || claim.NoCommit; {
	case given && !claim.CommitIsOld:
		c.told(w, commit, fromClient)
	case !w.settings.CommitLookUps:
	case given && c.informant == nobody: // It is as good as a look-up from before the first record.
		c.told(w, commit, fromCoordinator)
	case c.informant == fromClient: // The client no longer knows.
		c.informant, c.checked = fromCoordinator, none
	}
}

// asked judges whether a look-up of the commit is wanted.
func (c *commitTruth) asked(w *world, wanted bool) commitQuestion {
	_, waiting := c.waitingSince()
	unchecked := c.handed != none && c.handed != c.checked
	w.expect(c.vague || wanted == (c.informant != fromClient && (waiting || unchecked)),
		"the commit is looked up just while the client does not tell of it, and records may be uncommitted")
	if !wanted {
		c.stopWaiting()
	} else if c.silentSince == none {
		c.silentSince = w.now
	}
	return commitQuestion{c.handed, c.waits}
}

// answered leaves out an answer if other word of the commit has come while it was on its way, or none was needed any more.
func (c *commitTruth) answered(w *world, q commitQuestion, commit int64) {
	if q.waits == c.waits {
		c.told(w, commit, fromCoordinator)
		c.checked = q.handed
	}
}

func (c *commitTruth) unused() { c.silentSince = none }

// waitingSince is when the first record beyond the commit was handed over.
func (c *commitTruth) waitingSince() (_ time.Duration, waiting bool) {
	for _, h := range c.handovers {
		if h.to > max(c.commit, 0) {
			return h.at, true
		}
	}
	return 0, false
}

func (c *commitTruth) check(w *world, r *partition.Reading) {
	silent := c.silentSince != none && w.now-c.silentSince > commitPatience
	w.expect(!silent || r.Age >= w.now-c.silentSince, "the age shows that the commit is sought in vain")
	if silent || c.informant == nobody {
		w.expect(!r.Uncommitted.OK && !r.CommitStalledTime.OK, "without word of the commit its values are absent")
		return
	}
	var stalled time.Duration
	if since, waiting := c.waitingSince(); waiting && c.commit != none {
		stalled = w.now - since
	}
	w.expect(r.CommitStalledTime.OK == (c.commit != none), "the commit's stalled time is known just if there is a commit")
	w.expect(r.CommitStalledTime.Value <= stalled, "the commit's stalled time is not too high")
	w.expect(r.CommitStalledTime.Value >= stalled || c.vague, "the commit's stalled time is not too low")

	handed := c.handed
	if c.informant == fromCoordinator {
		handed = min(handed, c.checked) // Later records are not compared with that older commit.
	}
	c.checkUncommitted(w, r, c.commit, handed)
}

// checkUncommitted wants at least the records that a crash would repeat, and at most their offsets.
func (c *commitTruth) checkUncommitted(w *world, r *partition.Reading, commit, handed int64) {
	w.expect(r.Uncommitted.OK || c.vague, "the uncommitted records are known")
	least := int64(c.recordsBelow(handed) - c.recordsBelow(max(commit, w.broker.start)))
	w.expect(r.Uncommitted.Value >= max(least, 0) || c.vague, "the uncommitted records are not too few")
	w.expect(r.Uncommitted.Value <= max(handed-max(commit, c.from), 0), "the uncommitted records are not too many")
}

// checkAtRest goes by the coordinator's own commit, which the State has had time to learn.
func (c *commitTruth) checkAtRest(w *world, r *partition.Reading) {
	g := &w.group
	learnt := g.style == inClaims || g.style == byCall || g.style != noGroup && w.settings.CommitLookUps
	// Nothing prompts a look-up of a commit that goes back after it has covered all the records.
	if !learnt || g.wentBack || c.handed == none || c.vague {
		return
	}
	c.checkUncommitted(w, r, g.commit, c.handed)
	if g.commit != none && g.commit < c.handed && !w.polling {
		w.expect(r.CommitStalledTime.Value >= time.Duration(restRefreshes-2)*refresh, "a commit that rests behind the records is stalled")
	}
}
