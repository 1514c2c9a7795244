package capacity

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

const (
	round = 5 * time.Second // the default
	tick  = 250 * time.Millisecond
)

var defaults = Times{Round: round, Limit: 5 * time.Minute}

// manner is how a consumer divides its time among its partitions.
type manner string

const (
	inTurns    manner = "in turns"     // all that it has fetched of one, and then the next
	mixed      manner = "mixed"        // one loop takes records of each as they come
	sideBySide manner = "side by side" // a goroutine for each, which gives no time to another
)

// flow returns how many records a partition of that mean rate gets in the tick at a time.
type flow func(w *world, l *modelLog) float64

func evenly(_ *world, l *modelLog) float64 { return l.rate * tick.Seconds() }

func atRandom(w *world, l *modelLog) float64 {
	mean := l.rate * tick.Seconds()
	return mean + w.random.NormFloat64()*math.Sqrt(mean)
}

// inBursts sends a part of the records within the first length of each period, and the rest evenly.
func inBursts(period, length time.Duration, portion float64) flow {
	return func(w *world, l *modelLog) float64 {
		records := evenly(w, l) * (1 - portion)
		if (w.now+w.phase)%period < length {
			records += evenly(w, l) * portion * float64(period) / float64(length)
		}
		return records
	}
}

// toOneAtATime is Kafka's sticky partitioner, which fills a batch for one partition before it picks another.
func toOneAtATime(w *world, l *modelLog) float64 {
	if l == w.logs[0] && w.random.IntN(4) == 0 {
		w.sticky = w.random.IntN(len(w.logs))
	}
	if l != w.logs[w.sticky] {
		return 0
	}
	return evenly(w, l) * float64(len(w.logs))
}

type modelLog struct {
	rate            float64
	written         float64
	end, worked     float64
	commit          int64
	fetched, polled float64
	hangs           bool
	ends, commits   Cursor
}

func (l *modelLog) left() float64 {
	if l.hangs {
		return 0
	}
	return max(l.end-l.worked, 0)
}

type modelMember struct {
	id       string
	speed    float64
	logs     []*modelLog
	turn     int
	commitAt time.Duration
}

// world is a topic and a group, of which a Reader sees what a watcher would.
type world struct {
	random     *rand.Rand
	now, phase time.Duration
	sticky     int

	flow        flow
	manner      manner
	fetch       float64 // the most records of a partition in one
	commitEvery time.Duration
	perPoll     bool // a commit waits until all that was fetched is done
	pooled      bool
	hidesOwners bool

	logs        []*modelLog
	members     []*modelMember
	generation  int
	pausedUntil time.Duration

	reader      Reader
	input, done Meter
}

func newWorld(seed uint64, partitions int, input float64, backlog int64) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 25)), flow: evenly, manner: mixed, fetch: 2000, commitEvery: round + tick}
	w.phase = time.Duration(w.random.Int64N(int64(time.Hour)))
	for range partitions {
		end := float64(backlog / int64(partitions))
		w.logs = append(w.logs, &modelLog{rate: input / float64(partitions), written: end, end: end})
	}
	return w
}

func (w *world) between(low, high float64) float64 { return low + w.random.Float64()*(high-low) }

func pick[T manner | time.Duration | float64](w *world, from ...T) T {
	return from[w.random.IntN(len(from))]
}

// scale gives the partitions to that many new members, which begin after a rebalance of 3 s.
func (w *world) scale(members int, speed float64) {
	w.members, w.pausedUntil = nil, w.now+3*time.Second
	w.generation++
	for i := range members {
		commitAt := w.pausedUntil + time.Duration(w.between(0, float64(w.commitEvery)))
		w.members = append(w.members, &modelMember{id: strconv.Itoa(1000*w.generation + i), speed: speed, commitAt: commitAt})
	}
	for i, l := range w.logs {
		if l.commit, l.fetched = int64(l.worked), 0; members > 0 {
			m := w.members[i%members]
			m.logs = append(m.logs, l)
		}
	}
}

func (w *world) setInput(rate float64) {
	for _, l := range w.logs {
		l.rate = rate / float64(len(w.logs))
	}
}

func (w *world) add(records float64, logs ...*modelLog) {
	for _, l := range logs {
		l.written += records / float64(len(logs))
	}
}

func (l *modelLog) reset(to float64) { l.worked, l.commit, l.fetched = to, int64(to), 0 }

func (w *world) tick() {
	w.now += tick
	for _, l := range w.logs {
		l.written += w.flow(w, l)
		l.end = max(l.end, math.Floor(l.written))
	}
	for _, m := range w.members {
		if w.now < w.pausedUntil || len(m.logs) == 0 {
			continue
		}
		if m.work(w, m.speed*tick.Seconds()); w.now >= m.commitAt {
			m.commitAt += w.commitEvery
			for _, l := range m.logs {
				if l.commit = int64(l.worked); w.perPoll {
					l.commit = int64(l.polled)
				}
			}
		}
	}
}

func (m *modelMember) work(w *world, records float64) {
	switch w.manner {
	case sideBySide:
		for _, l := range m.logs {
			l.worked += min(records/float64(len(m.logs)), l.left())
		}
	case mixed:
		logs := slices.SortedFunc(slices.Values(m.logs), func(a, b *modelLog) int { return int(a.left() - b.left()) })
		for i, l := range logs {
			taken := min(records/float64(len(logs)-i), l.left())
			l.worked, records = l.worked+taken, records-taken
		}
	case inTurns:
		for idle := 0; records > 0 && idle <= 2*len(m.logs); idle++ {
			l := m.logs[m.turn]
			taken := min(records, l.fetched, l.left())
			if l.worked, l.fetched, records = l.worked+taken, l.fetched-taken, records-taken; records <= 0 {
				return
			}
			if m.turn = (m.turn + 1) % len(m.logs); m.turn == 0 {
				for _, l := range m.logs {
					l.fetched, l.polled = min(l.left(), w.fetch), l.worked
				}
			}
		}
	}
}

// view is what a round has shown.
type view struct {
	Forecast
	at          time.Duration
	input, done Rate
}

func (w *world) round() view {
	for range round / tick {
		w.tick()
	}
	s := Sample{At: w.now, Members: len(w.members), Pooled: w.pooled}
	var arrived Step
	for i, l := range w.logs {
		p := Partition{Number: int32(i), End: int64(l.end), Lag: int64(l.end) - l.commit, Step: l.commits.Move(l.commit, 0)}
		if p.Waiting = p.Lag > 0; len(w.members) > 0 && !w.hidesOwners {
			p.Owner = w.members[i%len(w.members)].id
		}
		arrived.Add(l.ends.Move(p.End, 0))
		s.Partitions = append(s.Partitions, p)
	}
	w.input.NoteStep(arrived, w.now, defaults)
	s.Topics = []Topic{{Name: "orders", Input: w.input.Rate(w.now, defaults), Done: &w.done}}
	w.reader.Note(&s, defaults)
	return view{w.reader.Forecast(w.now, defaults), w.now, s.Topics[0].Input, w.done.Rate(w.now, defaults)}
}

func (w *world) run(d time.Duration) (views []view) {
	for range d / round {
		views = append(views, w.round())
	}
	return views
}

func (w *world) after(d time.Duration) view { return w.run(d)[d/round-1] }

// catchUp runs until each member has once had no backlog, and returns when the last had.
func (w *world) catchUp() (views []view, at time.Duration) {
	behind := slices.Clone(w.members)
	for len(behind) > 0 && w.now < 6*time.Hour {
		views = append(views, w.round())
		behind = slices.DeleteFunc(behind, func(m *modelMember) bool {
			left := 0.0
			for _, l := range m.logs {
				left += l.left()
			}
			return left <= m.speed
		})
	}
	return views, w.now
}
