package partition_test

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// These bounds are from docs/processing.md.
const (
	stillAfter   = 2 * refresh
	shortestSpan = 6 * refresh
	longestSpan  = 13 * refresh // 12, and up to one until the next event
)

// restoreStage is how far a restore has got, by what the State has been told.
type restoreStage uint8

const (
	restoring     restoreStage = iota
	maybeRestored              // the end or the position is known only roughly, or is a guess
	restored
)

// sighting is where the client was at a time. The position is none if no reading showed it.
type sighting struct {
	position int64
	at       time.Duration

	hidden bool // the State had a position, somewhere among markers or after a reset
}

// restoreTruth judges the values of one assignment's restore.
type restoreTruth struct {
	// The restore ends between these, which differ if the client read on while the first look-up was on its way.
	endLow, endHigh int64
	stage           restoreStage

	// records were handed over at recordsStage, and are about to be counted.
	records      []int64
	recordsStage restoreStage

	// sightings begin with the last one before the client's first record since a seek.
	sightings []sighting
}

func newRestoreTruth() restoreTruth { return restoreTruth{endLow: none, endHigh: none} }

func (t *restoreTruth) handedOver(records []int64, stage restoreStage) {
	t.records, t.recordsStage = records, stage
}

// followed judges how many records an event has counted as restored.
func (t *restoreTruth) followed(w *world, count int64) {
	h := &w.heard
	if cut := t.endHigh > w.broker.top(); h.end != none && (t.endLow == none || cut && t.stage != restored) {
		t.endLow, t.endHigh = h.end, max(h.end, min(h.at, w.broker.end()))
	}
	t.checkCount(w, count)
	t.records = nil

	position := t.position(w, w.place().lead)
	t.stage = t.stageAt(w, position)
	if !h.reading {
		t.sightings = t.sightings[:0]
	}
	if here, n := (sighting{position, w.now, position == none && h.at != none}), len(t.sightings); t.stage != restored && (n == 0 || t.sightings[n-1] != here) {
		t.sightings = append(t.sightings, here)
	}
}

func (t *restoreTruth) checkCount(w *world, count int64) {
	least, most := int64(len(t.records)), int64(len(t.records))
	if w.commits.vague { // The State may not know which offsets the records have.
		w.expect(count >= 0 && count <= most, "only records that were handed over count as restored")
		return
	}
	if most > 0 && t.endLow != none {
		// Markers among the records beyond the end may be taken for records.
		least -= max(t.records[most-1]+1-t.endLow, 0)
		for most > 0 && t.records[most-1] >= t.endHigh {
			most--
		}
	}
	w.expect(count >= 0 && count <= most, "only records before the restore's end count as restored")
	w.expect(count == 0 || t.recordsStage != restored, "no record counts once the restore is over")
	w.expect(count >= least || t.recordsStage != restoring, "every record of the restore counts")
}

// position is the later of the client's word and the one that lead shows, which check has judged.
func (t *restoreTruth) position(w *world, lead partition.Optional[int64]) int64 {
	h := &w.heard
	if !lead.OK && (h.markerBytes > 0 || h.mayHaveReset) {
		return none
	}
	return max(h.at, h.position(lead))
}

func (t *restoreTruth) stageAt(w *world, position int64) restoreStage {
	switch h := &w.heard; {
	case t.endLow == none || h.at == none:
		return t.stage
	case position >= t.endHigh && position <= h.top && !h.guessing():
		return restored
	case position >= t.endLow || position == none:
		return max(t.stage, maybeRestored)
	default:
		return t.stage
	}
}

// check takes the reading that the partition would have if it were no changelog's.
func (t *restoreTruth) check(w *world, plain *partition.Reading) {
	h, r := &w.heard, w.readRestoring(*plain)
	over, unfinished := *plain, *plain
	over.RestoreLeft, over.RestoreTime = known[int64](0), known[time.Duration](0)
	position := t.position(w, plain.Lead)
	if stage := t.stageAt(w, position); stage == restored || stage == maybeRestored && r == over {
		w.expect(r == over, "after its restore nothing is left, and a partition is like any other")
		return
	}
	unfinished.RestoreLeft, unfinished.RestoreTime = r.RestoreLeft, r.RestoreTime
	unfinished.LagTime, unfinished.LeadTime = partition.Optional[time.Duration]{}, partition.Optional[time.Duration]{}
	w.expect(r == unfinished, "a restore takes away lag time and lead time, and nothing else")

	switch {
	case t.endLow == none || h.at == none:
		w.expect(!r.RestoreLeft.OK && !r.RestoreTime.OK, "without an end and a position, what is left is absent")
	case position == none:
		w.expect(r.RestoreLeft.Value <= max(t.endHigh-h.at, 0), "what is left among markers is not too much")
	case position > h.top && !r.RestoreLeft.OK: // The client is beyond the log, as far as the State has heard.
	default:
		from := max(position, h.start)
		w.expect(r.RestoreLeft.OK, "what is left to restore is known")
		w.expect(r.RestoreLeft.Value >= max(t.endLow-from, 0), "what is left to restore is not too little")
		w.expect(r.RestoreLeft.Value <= max(t.endHigh-from, 0), "what is left to restore is not too much")
		t.checkTime(w, &r, position)
	}
}

func (t *restoreTruth) checkTime(w *world, r *partition.Reading, position int64) {
	if !w.heard.reading || w.now-w.heard.movedAt > stillAfter {
		w.expect(!r.RestoreTime.OK, "the time left is absent while no records come")
		return
	}
	fits := false
	for i, s := range t.sightings {
		// A younger restore has the speed since its beginning, which may be known only from its first record on.
		if took := w.now - s.at; took <= longestSpan && (took >= shortestSpan || i == 0 || t.sightings[i-1].position == none) {
			fits = fits || s.hidden || timeFits(r, position-max(s.position, w.heard.start), took)
		}
	}
	w.expect(fits, "the time left is at the recent speed")
}

// timeFits reports whether the time left is that at a speed, or absent if the speed is none.
func timeFits(r *partition.Reading, offsets int64, took time.Duration) bool {
	if offsets <= 0 || took == 0 {
		return !r.RestoreTime.OK
	}
	want := took * time.Duration(r.RestoreLeft.Value) / time.Duration(offsets)
	return r.RestoreTime.OK && (r.RestoreTime.Value-want).Abs() <= time.Microsecond
}
