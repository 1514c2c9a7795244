package partition_test

import (
	"math"
	"sort"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// These bounds are from docs/accuracy.md.
const (
	restRefreshes  = int(2*time.Minute/refresh) + 3 // long enough for a retry loop to be over
	timestampError = 100 * time.Millisecond         // of the records after a peek's first
)

func known[N partition.Number](value N) partition.Optional[N] {
	return partition.Optional[N]{Value: value, OK: true}
}

type logAt struct {
	at         time.Duration
	start, end int64
}

// offsetSet is much quicker than a map.
type offsetSet []bool

func (s offsetSet) has(offset int64) bool { return offset < int64(len(s)) && s[offset] }

func (s *offsetSet) add(offset int64) {
	for int64(len(*s)) <= offset {
		*s = append(*s, false)
	}
	(*s)[offset] = true
}

// truth is what has really happened to one topic's log and its reader.
type truth struct {
	logs []logAt // every state that the log has been in

	handedOver, counted offsetSet

	// disturbed says that the run has had seeks, rebalances, or faults of the client or the log.
	disturbed bool
	starts    int // seeks and assignments

	// resetUnseen says that retention has caught the client among markers. If a peek has passed those, its reset looks like no jump.
	resetUnseen bool

	pushedOpen bool // retention has reached the open transaction
}

func (t *truth) noteLog(w *world) {
	b, h := &w.broker, &w.heard
	if log, n := (logAt{w.now, b.start, b.end()}), len(t.logs); n == 0 || t.logs[n-1].start != log.start || t.logs[n-1].end != log.end {
		t.logs = append(t.logs, log)
	}
	if w.client.fetchAt < b.start && !t.resetUnseen {
		t.resetUnseen = h.mayHaveReset || h.mayHavePassedRun || h.guessing() || h.markerBytes > 0 && b.nextRecord(h.at) >= b.start
	}
	t.pushedOpen = t.pushedOpen || b.openFrom != none && b.openFrom <= b.start
}

// logThen returns the log as it was just before a time.
func (t *truth) logThen(at time.Duration) logAt {
	return t.logs[max(sort.Search(len(t.logs), func(i int) bool { return t.logs[i].at >= at })-1, 0)]
}

func (t *truth) logChanged(w *world) {
	t.logs, t.disturbed = nil, true
	t.noteLog(w)
}

func (t *truth) started() {
	t.starts++
	t.disturbed = t.disturbed || t.starts > 1
}

func (t *truth) delivered(w *world, offsets []int64) {
	for _, offset := range offsets {
		w.expect(t.disturbed || !t.counted.has(offset) || !w.client.origin.Known(), "a record that is handed over was not counted as lost")
		t.handedOver.add(offset)
	}
}

func (t *truth) lost(w *world, lost partition.Lost) {
	w.expect(lost.Expired.To <= w.broker.start, "what has expired is gone")
	w.expect(lost.Skipped.To <= w.broker.top(), "what was skipped is in the log")
	w.expect(lost.Skipped.Len() == 0 || w.client.reset == partition.Latest(), "only a reset to the end skips")
	for _, r := range []partition.Range{lost.Expired, lost.Skipped} {
		for offset := r.From; offset < r.To; offset++ {
			w.expect(!t.counted.has(offset), "an offset is counted as lost at most once")
			w.expect(t.disturbed || !t.handedOver.has(offset), "a record that was handed over is not lost")
			t.counted.add(offset)
		}
	}
}

// checkReadOn follows a poll or claim without an end offset.
func (w *world) checkReadOn(before place) {
	lag := w.place().lag
	w.expect(!w.heard.hasAnswer || !lag.OK || lag.Value >= before.lag.Value, "a position is not compared with an older end offset")
}

// check holds after every event.
func (w *world) check(r *partition.Reading) {
	t, h, b := &w.truth, &w.heard, &w.broker
	w.expect(r.Age >= 0 && r.Age <= w.now, "every partition has an age")
	w.expect(r.StalledTime.Value <= w.now-h.movedAt || t.starts > 1, "a consumer is not stalled since before it last moved")
	mayRetry := t.starts > 2 // A loop is going back twice.
	w.expect(r.StalledTime.Value == 0 || !w.client.paused || mayRetry, "a paused partition is not stalled")
	w.expect(r.TransactionTime.OK == (b.readCommitted && h.hasAnswer), "transactions show under read_committed only")
	w.expect(r.TransactionTime.Value <= w.now-b.openedAt || t.pushedOpen || t.logThen(w.now-r.Age).end != b.end(), "a transaction has been open for that long")
	if r.Lag.OK && !h.guessing() {
		w.checkPosition(r)
		w.checkOffsets(r)
		w.checkLeadTime(r)
	}
}

func (w *world) checkPosition(r *partition.Reading) {
	t, h := &w.truth, &w.heard
	if !h.word.Known() || h.mayHavePassedRun || t.disturbed {
		return
	}
	for offset := h.at; offset < h.position(r.Lead); offset++ {
		w.expect(!w.broker.isRecord(offset) || t.counted.has(offset), "no record lies between the delivered offset and the position")
	}
}

// checkOffsets wants lag and lead to be those of a log that is no older than the age says.
func (w *world) checkOffsets(r *partition.Reading) {
	b, then := &w.broker, w.truth.logThen(w.now-r.Age)
	lowest, highest := w.heard.lowest, w.client.furthest(b)
	w.expect(r.Lag.Value >= max(then.end-highest, 0), "lag is not too low")
	w.expect(r.Lag.Value <= max(b.end()-lowest, 0), "lag is not too high")
	if r.Lead.OK {
		w.expect(r.Lead.Value <= highest-then.start, "lead is not too high")
		w.expect(r.Lead.Value >= lowest-b.start, "lead is not too low")
	}
}

// checkLeadTime wants the time left to err early, for the records that the State has heard of.
func (w *world) checkLeadTime(r *partition.Reading) {
	b, next, top := &w.broker, w.client.next(&w.broker), w.heard.top
	if !r.LeadTime.OK || next >= top {
		return
	}
	if b.config.RetentionTime > 0 {
		left := b.config.RetentionTime - ageAt(w.now, b.entries[next].timestamp)
		w.expect(r.LeadTime.Value <= max(left, 0), "the time left by age is not too high")
	}
	if b.config.RetentionBytes > 0 && (top-next)*entryBytes >= b.config.RetentionBytes {
		w.expect(r.LeadTime.Value == 0, "no time is left once size can delete an unread record")
	}
}

// checkAtRest wants exact values.
func (w *world) checkAtRest(r *partition.Reading) {
	b, c, h := &w.broker, &w.client, &w.heard
	w.expect(r.Age < refresh, "the age is fresh")
	open := b.readCommitted && b.end() < b.top()
	w.expect((r.TransactionTime.Value >= time.Duration(restRefreshes-1)*refresh) == open, "an open transaction shows")
	switch behindStart := h.at < b.start; {
	case h.guessing() || h.mayHavePassedRun || w.truth.resetUnseen || !w.settings.Peeks:
	case behindStart && c.reset == partition.Offset{}: // What is gone may have been markers.
	case w.polling && c.fetchAt >= b.start:
		w.expect(r.Lag == known[int64](0), "a consumer that polls has caught up")
		w.expect(r.StalledTime == known[time.Duration](0), "and is not stalled")
		w.checkAllLost()
	case c.next(b) < b.end() && !behindStart:
		w.checkStuck(r)
	}
}

func (w *world) checkStuck(r *partition.Reading) {
	b, next := &w.broker, w.client.next(&w.broker)
	age := ageAt(w.now, b.entries[next].timestamp)
	w.expect(r.Lag.Value >= b.end()-next, "a stuck consumer lags")
	w.expect(r.LagTime.OK && r.LagTime.Value >= age && r.LagTime.Value <= age+timestampError, "by the age of its next record")
	w.expect(r.StalledTime.Value >= time.Duration(restRefreshes-2)*refresh, "and is stalled")
	if b.config.RetentionBytes > 0 {
		ratio := float64((b.top()-w.heard.position(r.Lead))*entryBytes) / float64(b.config.RetentionBytes)
		w.expect(r.SizeRatio.OK && math.Abs(r.SizeRatio.Value-ratio) < 1e-9, "its unread bytes are known")
	} else if b.config.RetentionTime > 0 {
		w.expect(r.LeadTime == known(max(b.config.RetentionTime-r.LagTime.Value, 0)), "its time runs down")
	}
}

// checkAllLost wants every record to have been handed over or counted, where the client shows enough for that.
func (w *world) checkAllLost() {
	t, b, c := &w.truth, &w.broker, &w.client
	if t.disturbed || !c.origin.Known() || !c.polls || !c.showsLog {
		return
	}
	for offset := c.origin.Value(); offset < b.end(); offset++ {
		w.expect(!b.isRecord(offset) || t.handedOver.has(offset) || t.counted.has(offset), "every lost record is counted")
	}
}
