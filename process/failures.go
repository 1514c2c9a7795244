package process

import (
	"math/bits"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

const (
	// mostBlocks bounds the memory of a Tracker's failed records, at about 1 MB.
	// Past that, a failure counts at once, whether or not its record is tried again.
	mostBlocks = 1 << 14

	// keptSweeps is for how many sweeps a record that was given up is remembered, in case it succeeds after all.
	keptSweeps = 10
)

// failures is the records of one partition that have failed, and not succeeded since.
type failures struct {
	blocks map[int64]block // by the offset over 64

	// retry is the record that has been failing for longest, if it has failed more than once.
	retry            int64
	since, last, gap time.Duration
	err              error // of its last try
}

// block has a bit for each of 64 offsets. A failure moves one field down at each
// sweep, so it has had the time between two for another try before it counts.
type block struct {
	fresh, aging, counted uint64
	idleSweeps            uint8
}

// outcomes tells a record that was given up from one that succeeds at a later try. The Tracker's lock guards it.
type outcomes struct {
	records int64 // each once, however often it was tried
	givenUp verdict.Count
	blocks  int

	// These are of the latest failure. err is nil before the first.
	err      error
	failedOn verdict.Place
	failedAt time.Duration

	// The last two sweeps, newest first. The count of records lags as that of failures does.
	sweeps [2]struct {
		at      time.Duration
		records int64
	}

	unplaced [2]int64 // failures that no block has, by the sweep that they came after
}

// note is called for a record that has failed, and for any record of a partition that has failures.
func (o *outcomes) note(p *progress, at verdict.Place, err error, now time.Duration) {
	failed := err != nil
	if failed {
		o.err, o.failedOn, o.failedAt = err, at, now
	}
	if p.failures == nil {
		p.failures = &failures{blocks: map[int64]block{}, retry: -1}
	}
	f, number, bit := p.failures, at.Offset>>6, uint64(1)<<(at.Offset&63)
	b, known := f.blocks[number]
	switch {
	case known || !failed:
	case at.Offset < 0 || o.blocks == mostBlocks:
		o.unplaced[0], o.givenUp.Place = o.unplaced[0]+1, at
		return
	default:
		o.blocks++
	}
	again := (b.fresh|b.aging|b.counted)&bit != 0
	if !again && !failed {
		return
	}
	if again {
		o.records--
		o.givenUp.Failures -= int64(bits.OnesCount64(b.counted & bit))
		if f.tried(at.Offset, failed, p.at, now); f.retry == at.Offset {
			f.err = err
		}
	}
	b = block{fresh: b.fresh &^ bit, aging: b.aging &^ bit, counted: b.counted &^ bit}
	if failed {
		b.fresh |= bit
	}
	f.blocks[number] = b
}

// tried takes another try of a record that has failed. The partition last made progress at movedAt.
func (f *failures) tried(offset int64, failed bool, movedAt, now time.Duration) {
	switch {
	case !failed && offset == f.retry:
		f.retry = -1
	case !failed:
	case offset == f.retry:
		f.last, f.gap = now, max(f.gap, now-f.last)
	case f.retry < 0 || offset < f.retry || now-f.last > 2*f.gap: // In the last case the application has gone on from that one.
		f.retry, f.since, f.last, f.gap = offset, movedAt, now, now-movedAt
	}
}

// sweepDue begins a sweep if one is due. The caller then gives sweep every partition.
func (o *outcomes) sweepDue(interval, now time.Duration) bool {
	if now-o.sweeps[0].at < interval {
		return false
	}
	o.givenUp.Records = o.sweeps[0].records
	o.givenUp.Failures += o.unplaced[1]
	o.sweeps[1], o.unplaced = o.sweeps[0], [2]int64{0, o.unplaced[0]}
	o.sweeps[0].at, o.sweeps[0].records, o.blocks = now, o.records, 0
	return true
}

// sweep counts the failures of a partition that have had their time, and that the application has left behind.
func (o *outcomes) sweep(topic string, p *progress) {
	f := p.failures
	for number, b := range f.blocks {
		below := min(max(p.leftBehind-number<<6, 0), 64)
		due := b.aging & (1<<below - 1)
		if due != 0 {
			o.givenUp.Failures += int64(bits.OnesCount64(due))
			o.givenUp.Place = verdict.Place{Topic: topic, Partition: p.number, Offset: number<<6 + int64(bits.Len64(due)) - 1}
		}
		b = block{aging: b.aging&^due | b.fresh, counted: b.counted | due, idleSweeps: min(b.idleSweeps, keptSweeps) + 1}
		if b.aging == 0 && (b.counted == 0 || b.idleSweeps > keptSweeps || o.blocks > mostBlocks/2) {
			delete(f.blocks, number)
		} else {
			f.blocks[number], o.blocks = b, o.blocks+1
		}
	}
	if len(f.blocks) == 0 {
		p.failures = nil
	}
}
