package partition

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	absent  = math.MinInt64 // as a wanted value
	unknown = -1            // as an offset
	second  = time.Second
	refresh = 5 * second
)

// wallAt is the producers' clock at a time.
func wallAt(now time.Duration) Timestamp { return 1_700_000_000_000 + Timestamp(now.Milliseconds()) }

// scene takes one State through a situation, on a clock that moves only when told to.
type scene struct {
	State
	t      *testing.T
	now    time.Duration
	serial uint64

	idle  bool      // the application asks for records and gets none
	stamp Timestamp // of the records in polls
}

func situation(t *testing.T, name string, run func(s *scene)) {
	t.Run(name, func(t *testing.T) {
		settings := &Settings{Refresh: refresh, LookUps: true, Peeks: true}
		run(&scene{State: New(settings, Memory{}, time.Hour), t: t, now: time.Hour})
	})
}

func span(start, end int64) Bounds { return Bounds{Start: At(start), End: At(end)} }

// open is a log with a transaction that has been open since end.
func open(start, end, highWatermark int64) Bounds {
	return Bounds{Start: At(start), End: At(end), HighWatermark: At(highWatermark)}
}

func (s *scene) wait(d time.Duration) { s.now += d }

func (s *scene) ago(d time.Duration) Timestamp { return wallAt(s.now - d) }

func (s *scene) claim(c Claim) Effects { return s.Claimed(&c, s.serial, s.now) }

// assign starts the client at origin, in a log that is looked up at once.
func (s *scene) assign(origin int64, log Bounds) {
	s.claim(Claim{Origin: At(origin)})
	s.answer(log)
}

func (s *scene) rejoin() { s.State = New(s.settings, s.Memory(), s.now) }

// ask begins a look-up, and returns what ends it.
func (s *scene) ask() func(Bounds) Effects {
	request := s.RequestOffsets(s.now)
	return func(log Bounds) Effects { return s.Answered(&request, log, s.now) }
}

func (s *scene) answer(log Bounds) Effects { return s.ask()(log) }

// refresh waits for the next refresh, whose look-up is answered at once.
func (s *scene) refresh(log Bounds) Effects {
	s.wait(refresh)
	s.Refreshed(s.idle, s.now, s.now)
	return s.answer(log)
}

func (s *scene) refreshes(n int, log Bounds) {
	for range n {
		s.refresh(log)
	}
}

// poll hands over the offsets from first up to position, without the log's bounds.
func (s *scene) poll(first, position int64) Effects { return s.pollIn(first, position, Bounds{}) }

func (s *scene) pollIn(first, position int64, log Bounds) Effects {
	s.serial++
	lost, sample := s.Delivered(&Delivery{First: At(first), Position: At(position), Start: log.Start, End: log.End, Timestamp: s.stamp}, s.serial, s.now)
	return Effects{Lost: lost, Sample: sample}
}

func (s *scene) seek(to Offset) Effects {
	s.serial++
	return s.Sought(to, s.serial, s.now)
}

// askPeek begins the read that is wanted, and returns what ends it.
func (s *scene) askPeek() (PeekRequest, func(Peek)) {
	s.t.Helper()
	request, wanted := s.WantedPeek(s.log.end, s.now)
	require.True(s.t, wanted, "a peek")
	request.MaxBytes = max(request.MaxBytes, UsualPeek)
	return request, func(result Peek) { s.Peeked(&request, &result, s.now) }
}

func (s *scene) peek(result Peek) PeekRequest {
	s.t.Helper()
	request, arrive := s.askPeek()
	arrive(result)
	return request
}

func (s *scene) wantsPeek(want bool) {
	s.t.Helper()
	_, wanted := s.WantedPeek(s.log.end, s.now)
	assert.Equal(s.t, want, wanted, "a peek")
}

// aRecord is a peek's result with a record of that age.
func (s *scene) aRecord(age time.Duration) Peek {
	return Peek{Found: true, Timestamp: s.ago(age), Timestamps: CreateTime}
}

func markersUpTo(next int64) Peek { return Peek{Next: At(next)} }

func (s *scene) values() Reading { return s.Read(s.now, wallAt(s.now)) }

func shows[N Number](s *scene, name string, want N, got Optional[N]) {
	s.t.Helper()
	assert.Equal(s.t, optional(want, want != absent), got, name)
}

func (s *scene) lag(want int64)  { s.t.Helper(); shows(s, "lag", want, s.values().Lag) }
func (s *scene) lead(want int64) { s.t.Helper(); shows(s, "lead", want, s.values().Lead) }

func (s *scene) waited(want time.Duration) {
	s.t.Helper()
	shows(s, "lag time", want, s.values().LagTime)
}

func (s *scene) timeLeft(want time.Duration) {
	s.t.Helper()
	left := s.values().LeadTime
	left.Value = left.Value.Round(time.Millisecond)
	shows(s, "lead time", want, left)
}

func (s *scene) stalled(want time.Duration) {
	s.t.Helper()
	shows(s, "stalled time", want, s.values().StalledTime)
}

func (s *scene) transaction(want time.Duration) {
	s.t.Helper()
	shows(s, "transaction time", want, s.values().TransactionTime)
}

func (s *scene) sizeRatio(want float64) {
	s.t.Helper()
	ratio := s.values().SizeRatio
	ratio.Value = math.Round(ratio.Value*1e6) / 1e6
	shows(s, "size ratio", want, ratio)
}

func (s *scene) age(want time.Duration) { s.t.Helper(); assert.Equal(s.t, want, s.values().Age, "age") }

// loses checks how many offsets an event has counted.
func (s *scene) loses(e Effects, expired, skipped int64) {
	s.t.Helper()
	assert.Equal(s.t, [2]int64{expired, skipped}, [2]int64{e.Expired.Len(), e.Skipped.Len()}, "expired and skipped")
}

// deleted has two answers in a row lack the partition.
func (s *scene) deleted() Effects {
	s.Missing()
	return s.Missing()
}
