package partition_test

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// These methods do for the State what package fetch does, and tell the judge the same at the same time.

// read gives the verdict's values, which the metrics must repeat while look-ups are answered.
func (w *world) read() partition.Reading {
	known, shown := w.state.LastKnown(w.now, wallAt(w.now)), w.state.Read(w.now, wallAt(w.now))
	if shown != known {
		w.expect(known.Age > 3*refresh && shown.Stale && !shown.Lag.OK && !shown.Lead.OK, "only old values are hidden")
	}
	return known
}

// readRestoring returns what a reading is on a changelog. A Restore changes
// nothing in its State, so every run is judged both with and without one.
func (w *world) readRestoring(r partition.Reading) partition.Reading {
	w.restore.Read(&w.state, &r, w.now)
	return r
}

// place is lag and lead, which show where the State takes the client to be.
type place struct{ lag, lead partition.Optional[int64] }

func (w *world) place() place {
	lag, lead := w.state.LagAndLead(w.now)
	return place{lag, lead}
}

// later has an answer arrive at once, or puts it on its way if the network is slow.
func (w *world) later(slow bool, arrive func()) {
	if slow {
		w.inFlight = append(w.inFlight, arrive)
	} else {
		arrive()
	}
}

func (w *world) carryOut(e partition.Effects) {
	w.truth.lost(w, e.Lost)
	w.commits.lost(w, e.Lost)
	w.restored.followed(w, w.restore.Follow(&w.state, w.now))
	if e.LookUp {
		w.lookUp(w.chance(4))
	}
}

func (w *world) assign(memory partition.Memory) {
	c, g := &w.client, &w.group
	c.origin = partition.At(g.commit)
	if g.commit == none {
		c.origin = oneOf(w, partition.Earliest(), partition.Latest())
	}
	c.startAt(c.origin, &w.broker)
	c.paused, c.unreported, w.inFlight = false, nil, nil
	g.atAssignment, g.committed = g.commit, false

	w.state, w.restore = partition.New(&w.settings, memory, w.now), partition.Restore{}
	w.state.Configured(w.broker.config)
	w.state.TopicFound([16]byte{w.broker.id}, w.now)
	w.heard, w.restored = newHeard(), newRestoreTruth()
	w.heard.started(w)
	w.truth.started()
	w.truth.noteLog(w)
	w.commits.assigned(w)
	w.readClaim()()
	w.callWithCommit()
}

func (w *world) seek(to partition.Offset) {
	if !w.client.polls {
		w.readClaim()() // Nothing else would ever tell of the records before the seek.
	}
	w.client.startAt(to, &w.broker)
	w.serial++
	w.heard.started(w)
	w.truth.started()
	w.commits.sought(w, to)
	w.carryOut(w.state.Sought(to, w.serial, w.now))
}

func (w *world) poll(limit int) {
	c := &w.client
	if len(c.buffer) == 0 || c.paused {
		return
	}
	taken := c.take(&w.broker, limit)
	w.truth.delivered(w, taken)
	if !c.polls {
		return
	}
	stage := w.restored.stage
	if w.chance(8) { // The claims can be read between a poll and its recording.
		w.readClaim()()
	}
	d := partition.Delivery{First: partition.At(taken[0]), Position: c.shown, Timestamp: w.lastTimestamp()}
	if c.showsLog {
		d.Start, d.End = c.fetched.Start, c.fetched.End
	}
	before := w.place()
	w.heard.polled(w, &d)
	w.serial++
	w.state.Counted(int64(len(taken)), int64(len(taken))*(entryBytes-partition.RecordOverhead))
	lost, _ := w.state.Delivered(&d, w.serial, w.now)
	if !c.showsLog {
		w.checkReadOn(before)
	}
	w.report(len(taken), stage)
	w.carryOut(partition.Effects{Lost: lost})
}

// report tells of the oldest n records that have not been told of, which were handed over at a stage of the restore.
func (w *world) report(n int, stage restoreStage) {
	if n == 0 {
		return
	}
	records := w.client.unreported[:n]
	w.client.unreported = w.client.unreported[n:]
	w.restore.Counted(int64(n))
	w.commits.handedOver(w, records)
	w.restored.handedOver(records, stage)
}

// lastTimestamp is what the client shows of the last record that it has handed over.
func (w *world) lastTimestamp() partition.Timestamp {
	switch c := &w.client; {
	case !c.first.Known():
		return 0
	case w.settings.ProducerTimestamps:
		return wallAt(c.last.appendedAt - w.broker.skew)
	default:
		return c.last.timestamp
	}
}

// readClaim reads a claim now, and returns what applies it. Claims are applied in order.
func (w *world) readClaim() (apply func()) {
	c, serial, records := &w.client, w.serial, 0
	claim := partition.Claim{Origin: c.origin, Reset: c.reset, PollsRecorded: c.polls}
	if c.shown.Known() {
		claim.Position = c.shown
	}
	if !c.polls {
		claim.Timestamp, claim.Drained, records = w.lastTimestamp(), w.polling && len(c.buffer) == 0, len(c.unreported)
		if c.showsFirst {
			claim.First = c.first
		}
	}
	w.group.describe(&claim)
	w.claims++
	number := w.claims
	return func() {
		if number != w.claims {
			return
		}
		before, stale := w.place(), w.serial > serial
		w.report(records, w.restored.stage)
		if !stale {
			w.heard.moved(w, claim.Position)
		}
		w.commits.claimed(w, &claim)
		effects := w.state.Claimed(&claim, serial, w.now)
		w.expect(!stale || w.place() == before, "a claim never overrides a later poll or seek")
		w.checkReadOn(before)
		w.carryOut(effects)
	}
}

// callWithCommit is for an application that tells of the commit itself.
func (w *world) callWithCommit() {
	if w.group.style == byCall {
		w.commits.told(w, w.group.commit, fromClient)
		w.state.Committed(partition.At(w.group.commit), w.now)
	}
}

func (w *world) pass(d time.Duration, slow bool) {
	until := w.now + d
	for ; w.refreshAt <= until; w.refreshAt += refresh {
		w.now = w.refreshAt
		w.readClaim()()
		w.lookUpCommit(slow)
		idle := w.client.polls && w.polling && w.now-w.pollingSince > refresh/2
		w.heard.idle = !w.client.paused && (idle || !w.client.polls && w.polling)
		w.state.Refreshed(idle, w.now, w.now)
		w.lookUp(slow)
	}
	w.now = until
}

func (w *world) lookUpCommit(slow bool) {
	if !w.settings.CommitLookUps {
		return
	}
	request, wanted := w.state.RequestCommit(w.now)
	question, commit, topic := w.commits.asked(w, wanted), w.group.commit, w.broker.id
	if !wanted {
		return
	}
	w.later(slow, func() {
		if w.group.style == noGroup {
			w.commits.unused()
			w.state.CommitUnused()
			return
		}
		if topic == w.broker.id {
			w.commits.answered(w, question, commit)
		}
		w.state.CommitFound(request, partition.At(commit), w.now)
	})
}

func (w *world) lookUp(slow bool) {
	request, question, bounds := w.state.RequestOffsets(w.now), w.heard.asked(), w.broker.bounds()
	w.truth.noteLog(w)
	w.later(slow, func() {
		if w.heard.overtaken(question) {
			before := w.read()
			effects := w.state.Answered(&request, bounds, w.now)
			w.expect(effects == partition.Effects{} && w.read() == before, "an answer that a later one has overtaken changes nothing")
			return
		}
		w.heard.answered(w, question, bounds)
		effects := w.state.Answered(&request, bounds, w.now)
		w.expect(effects.Sample, "an answer gives a sample")
		w.carryOut(effects)
		w.peek(bounds.End, slow)
	})
}

func (w *world) peek(end partition.Offset, slow bool) {
	request, wanted := w.state.WantedPeek(end, w.now)
	if !wanted {
		return
	}
	request.MaxBytes = max(request.MaxBytes, partition.UsualPeek)
	peek, ok := w.broker.peek(request)
	if !ok {
		return
	}
	w.later(slow, func() {
		before := w.place()
		w.heard.peeked(&peek)
		w.state.Peeked(&request, &peek, w.now)
		older := w.heard.word.After(request.From) && !w.heard.mayHaveReset
		w.expect(!older || w.place() == before, "a peek for an older position does not move the position")
	})
}
