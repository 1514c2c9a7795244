package partition_test

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// longAbortedRun is after how many bytes peeks stop behind an idle client, by docs/accuracy.md.
const longAbortedRun = 256 << 10

// heard is what the State has been told of the log and the position in one assignment.
// The judge works out from this what the State must know, and where the docs let it guess.
type heard struct {
	start, end, top int64 // the log's, or none
	hasAnswer       bool

	// Look-ups are numbered. startedAt is how many began before the last seek or assignment.
	requests, lastAnswered, startedAt int

	word    partition.Offset // the client's own, on its position
	movedAt time.Duration
	reading bool // it has shown that the client has read on since the last seek or assignment
	idle    bool // at the last refresh, the application asked for records and got none

	// at is word as a number. For an end of the log, that takes a look-up, and is none until then.
	at int64

	// began is where the client really was at the last seek or assignment.
	began int64

	// lowest is the lowest that the position can be: the client's at the last answer, or a lower one since.
	lowest int64

	// markerBytes is how much peeks have read without finding a record, since the client last moved.
	markerBytes int64

	// The docs allow these inferences about an idle client, until it next moves.
	mayHaveReset, mayHavePassedRun bool

	// misled says that an inference may be wrong, because the client's fetches fail.
	misled bool
}

// offsetsQuestion is a look-up of the log's bounds, with the end that had been heard of when it began.
type offsetsQuestion struct {
	number int
	end    int64
}

func newHeard() heard { return heard{start: none, end: none, top: none} }

func (h *heard) forgetLog() {
	h.start, h.end, h.top, h.hasAnswer, h.lastAnswered = none, none, none, false, h.requests
}

// started follows a seek or an assignment.
func (h *heard) started(w *world) {
	h.setWord(w.client.shown, w.now)
	h.startedAt, h.began, h.lowest, h.reading = h.requests, w.client.fetchAt, w.client.fetchAt, false
}

// moved takes the position in a poll or claim.
func (h *heard) moved(w *world, to partition.Offset) {
	if to.Known() && to != h.word {
		h.reading = h.reading || h.at != none && to.Value() > h.at
		h.setWord(to, w.now)
		h.lowest = min(h.lowest, h.at)
	}
}

func (h *heard) setWord(to partition.Offset, now time.Duration) {
	h.word, h.at, h.movedAt = to, none, now
	if to.Known() {
		h.at = to.Value()
	}
	h.markerBytes, h.mayHaveReset, h.mayHavePassedRun, h.misled = 0, false, false, false
}

func (h *heard) polled(w *world, d *partition.Delivery) {
	h.moved(w, d.Position)
	h.reading = true
	if !d.End.Known() {
		return
	}
	h.start, h.end = max(h.start, d.Start.Value()), max(h.end, d.End.Value())
	h.top = max(h.top, h.end)
}

func (h *heard) asked() offsetsQuestion {
	h.requests++
	return offsetsQuestion{h.requests, h.end}
}

func (h *heard) overtaken(q offsetsQuestion) bool { return q.number <= h.lastAnswered }

func (h *heard) answered(w *world, q offsetsQuestion, log partition.Bounds) {
	if log.End.Value() < q.end { // The log has been truncated.
		h.end = none
		h.misled = h.misled || !h.word.Known() // An end of the log may now be taken for another number.
	}
	h.start, h.end = max(h.start, log.Start.Value()), max(h.end, log.End.Value())
	h.top, h.hasAnswer, h.lastAnswered = max(h.end, log.HighWatermark.Value()), true, q.number
	if h.at == none && q.number > h.startedAt {
		h.at = resolve(h.word, log)
	}
	if h.word.Known() {
		h.lowest = h.at
	}
	outOfRange := h.at != none && (h.at < h.start || h.at > w.broker.top())
	resets := h.idle && outOfRange && w.client.reset != partition.Offset{}
	passes := h.idle && h.markerBytes >= longAbortedRun
	h.mayHaveReset, h.mayHavePassedRun = h.mayHaveReset || resets, h.mayHavePassedRun || passes
	h.misled = h.misled || w.client.failing && (resets || passes)
}

func (h *heard) peeked(peek *partition.Peek) {
	if !peek.Found {
		h.markerBytes += peek.Bytes
	}
}

// guessing reports whether the docs allow the State's position to be wrong: it has been
// misled, or the client has chosen an end of the log at another moment than our look-up.
func (h *heard) guessing() bool { return h.misled || !h.word.Known() && h.at != h.began }

// position is the one that a lead shows, or none.
func (h *heard) position(lead partition.Optional[int64]) int64 {
	if !lead.OK {
		return none
	}
	return h.start + lead.Value
}
