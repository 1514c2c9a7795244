package partition

import (
	"math"
	"sort"
	"time"
)

// restRefreshes is long enough for a retry loop to be over.
const restRefreshes = int(longestRetry/refresh) + 3

type logAt struct {
	at         time.Duration
	start, end int64
}

// truth is what the simulation remembers in order to judge a State.
type truth struct {
	logs []logAt // every state that the log has been in

	handedOver, counted map[int64]bool
	last                entry // the last record handed over
	reading             bool  // since the last seek or assignment
	claims              int

	// lowest is the lowest that the position can be: the client's word at the last answer, or a lower one since.
	lowest, lastTold int64

	// awaitsEnd is a position reached by reading since an end offset was last learnt.
	awaitsEnd Offset

	// guessing says that the client has chosen an end of the log, at another moment than our look-up.
	guessing bool

	// These are the State's documented guesses, which last until the client next moves.
	resetGuessed, assumed bool

	// disturbed says that the run has had seeks, rebalances, or faults of the client or the log.
	disturbed   bool
	origin      Offset
	starts      int
	movedAt     time.Duration
	resetUnseen bool
	pushedOpen  bool // retention has reached the open transaction
}

func newTruth() truth { return truth{handedOver: map[int64]bool{}, counted: map[int64]bool{}} }

func (t *truth) noteLog(w *world) {
	t.logs = append(t.logs, logAt{w.now, w.broker.start, w.broker.end()})
	// Retention can catch the client among markers that a peek has passed. Its reset then looks like no jump.
	t.resetUnseen = t.resetUnseen || w.client.fetchAt < w.broker.start && w.broker.start <= w.state.cursor.next.Value()
	t.pushedOpen = t.pushedOpen || w.broker.openFrom >= 0 && w.broker.openFrom <= w.broker.start
}

// logThen returns the log as it was just before a time.
func (t *truth) logThen(at time.Duration) logAt {
	return t.logs[max(sort.Search(len(t.logs), func(i int) bool { return t.logs[i].at >= at })-1, 0)]
}

func (t *truth) logChanged(w *world) {
	t.logs, t.disturbed = nil, true
	t.noteLog(w)
}

func (t *truth) assigned(w *world) {
	t.noteLog(w)
	t.origin = w.client.origin
	t.started(w)
}

func (t *truth) started(w *world) {
	t.starts++
	t.disturbed = t.disturbed || t.starts > 1
	t.reading, t.awaitsEnd, t.movedAt = false, Offset{}, w.now
	t.guessing, t.resetGuessed = !w.client.shown.Known(), false
	t.lowest, t.lastTold = w.client.fetchAt, w.client.fetchAt
}

func (t *truth) delivered(w *world, offsets []int64) {
	for _, offset := range offsets {
		w.expect(t.disturbed || !t.counted[offset] || !t.origin.Known(), "a record that is handed over was not counted as lost")
		t.handedOver[offset] = true
	}
	t.reading, t.last = true, w.broker.entries[offsets[len(offsets)-1]]
}

// told notes that the State is about to hear the client's position.
func (t *truth) told(w *world, withEnd bool) {
	shown := w.client.shown
	if withEnd {
		t.awaitsEnd = Offset{}
	}
	if !shown.Known() || shown == w.state.cursor.delivered {
		return
	}
	if !withEnd && t.reading && w.state.log.answered && w.state.inLog() && shown.After(w.state.cursor.position) {
		t.awaitsEnd = shown
	}
	t.resetGuessed, t.assumed = false, false
	t.lastTold, t.lowest, t.movedAt = shown.Value(), min(t.lowest, shown.Value()), w.now
}

func (t *truth) answered(w *world, request *OffsetsRequest) {
	t.awaitsEnd, t.lowest = Offset{}, t.lastTold
	t.assumed = t.assumed || w.state.peeked.assumed
	c := &w.state.cursor
	if c.delivered.Known() || c.next == At(t.lastTold) && request.starts == c.starts {
		t.guessing = false
	}
	// A client whose fetches fail is taken to have reset, where it may do so at another time, to another end.
	t.resetGuessed = t.resetGuessed || w.client.failing && c.next != c.delivered && c.next == w.state.progress.at
}

func (t *truth) lost(w *world, lost Lost) {
	w.expect(lost.Expired.To <= w.broker.start, "what has expired is gone")
	w.expect(lost.Skipped.To <= w.broker.top(), "what was skipped is in the log")
	w.expect(lost.Skipped.Len() == 0 || w.client.reset == Latest(), "only a reset to the end skips")
	for _, r := range []Range{lost.Expired, lost.Skipped} {
		for offset := r.From; offset < r.To; offset++ {
			w.expect(!t.counted[offset], "an offset is counted as lost at most once")
			w.expect(t.disturbed || !t.handedOver[offset], "a record that was handed over is not lost")
			t.counted[offset] = true
		}
	}
}

// check holds after every event.
func (w *world) check() {
	t, b, c, r := &w.truth, &w.broker, &w.state.cursor, w.read()
	w.expect(r.Age >= 0 && r.Age <= w.now, "every partition has an age")
	w.expect(!t.awaitsEnd.Known() || c.position != t.awaitsEnd, "a position is not compared with an older end offset")
	if c.delivered.Known() && !t.assumed && !t.disturbed {
		for offset := c.delivered.Value(); offset < c.next.Value(); offset++ {
			w.expect(!b.isRecord(offset) || t.counted[offset], "no record lies between the delivered offset and the position")
		}
	}
	w.expect(r.StalledTime.Value <= w.now-t.movedAt || t.starts > 1, "a consumer is not stalled since before it last moved")
	w.expect(r.StalledTime.Value == 0 || !w.client.paused || w.state.progress.retry.repeated, "a paused partition is not stalled")
	w.expect(r.TransactionTime.OK == (b.readCommitted && w.state.log.answered), "transactions show under read_committed only")
	w.expect(r.TransactionTime.Value <= w.now-b.openedAt || t.pushedOpen || t.logThen(w.now-r.Age).end != b.end(), "a transaction has been open for that long")
	// A client whose fetches fail is taken to have passed a long run of aborted records.
	if r.Lag.OK && !t.guessing && !t.resetGuessed && (!t.assumed || !t.disturbed) {
		w.checkOffsets(r)
		w.checkLeadTime(r)
	}
}

// checkOffsets wants lag and lead to be those of a log that is no older than the age says.
func (w *world) checkOffsets(r Reading) {
	b, then := &w.broker, w.truth.logThen(w.now-r.Age)
	lowest, highest := w.truth.lowest, max(w.client.next(b), w.client.fetchAt*int64(1-min(len(w.client.buffer), 1)))
	w.expect(r.Lag.Value >= max(then.end-highest, 0), "lag is not too low")
	w.expect(r.Lag.Value <= max(b.end()-lowest, 0), "lag is not too high")
	if r.Lead.OK {
		w.expect(r.Lead.Value <= highest-then.start, "lead is not too high")
		w.expect(r.Lead.Value >= lowest-b.start, "lead is not too low")
	}
}

// checkLeadTime wants the time left to err early, for the records that the last answer knew of.
func (w *world) checkLeadTime(r Reading) {
	b, next, known := &w.broker, w.client.next(&w.broker), w.state.log.top().Value()
	if !r.LeadTime.OK || next >= known {
		return
	}
	if b.config.RetentionTime > 0 {
		left := b.config.RetentionTime - wallAt(w.now).since(b.entries[next].timestamp)
		w.expect(r.LeadTime.Value <= max(left, 0), "the time left by age is not too high")
	}
	if b.config.RetentionBytes > 0 && (known-next)*entryBytes >= b.config.RetentionBytes {
		w.expect(r.LeadTime.Value == 0, "no time is left once size can delete an unread record")
	}
}

// checkAtRest wants exact values.
func (w *world) checkAtRest() {
	b, c, r := &w.broker, &w.client, w.read()
	w.expect(r.Age < refresh, "the age is fresh")
	open := b.readCommitted && b.end() < b.top()
	w.expect((r.TransactionTime.Value >= time.Duration(restRefreshes-1)*refresh) == open, "an open transaction shows")
	switch next := c.next(b); {
	case w.truth.guessing || w.truth.resetGuessed || w.truth.resetUnseen || w.truth.assumed || !w.settings.Peeks:
	case c.reset == Offset{} && w.state.cursor.next.Value() < b.start: // What is gone may have been markers.
	case w.polling && c.fetchAt >= b.start:
		w.expect(r.Lag == optional(int64(0), true), "a consumer that polls has caught up")
		w.expect(r.StalledTime == optional(time.Duration(0), true), "and is not stalled")
		w.checkAllLost()
	case next < b.end() && w.state.cursor.next.Value() >= b.start:
		age := wallAt(w.now).since(b.entries[next].timestamp)
		w.expect(r.Lag.Value >= b.end()-next, "a stuck consumer lags")
		w.expect(r.LagTime.OK && r.LagTime.Value >= age && r.LagTime.Value <= age+stepWidth*time.Millisecond, "by the age of its next record")
		w.expect(r.StalledTime.Value >= time.Duration(restRefreshes-2)*refresh, "and is stalled")
		if b.config.RetentionBytes > 0 {
			ratio := float64((b.top()-w.state.cursor.next.Value())*entryBytes) / float64(b.config.RetentionBytes)
			w.expect(r.SizeRatio.OK && math.Abs(r.SizeRatio.Value-ratio) < 1e-9, "its unread bytes are known")
		} else if b.config.RetentionTime > 0 {
			w.expect(r.LeadTime == optional(max(b.config.RetentionTime-r.LagTime.Value, 0), true), "its time runs down")
		}
	}
}

// checkAllLost wants every record to have been handed over or counted, where the client shows enough for that.
func (w *world) checkAllLost() {
	t, b := &w.truth, &w.broker
	if t.disturbed || t.resetUnseen || !t.origin.Known() || !w.client.polls || !w.client.showsLog {
		return
	}
	for offset := t.origin.Value(); offset < b.end(); offset++ {
		w.expect(!b.isRecord(offset) || t.handedOver[offset] || t.counted[offset], "every lost record is counted")
	}
}
