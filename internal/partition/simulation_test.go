package partition

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const refresh = 5 * time.Second

func TestSimulation(t *testing.T) {
	for seed := range uint64(4000) {
		random := rand.New(rand.NewPCG(seed, 1))
		simulate(t, fmt.Sprint("seed ", seed), 150, random.IntN)
	}
}

// FuzzSimulation lets the fuzzer make the choices.
func FuzzSimulation(f *testing.F) {
	f.Add([]byte("every byte is one choice, and the run ends with the bytes"))
	f.Fuzz(func(t *testing.T, choices []byte) {
		simulate(t, "the input", min(len(choices)/2, 1000), func(n int) int {
			if len(choices) == 0 {
				return 0
			}
			choice := int(choices[0])
			choices = choices[1:]
			return choice % n
		})
	})
}

// world is a broker, a client, an application and the State that watches them.
// It does for the State what package fetch does.
type world struct {
	t      *testing.T
	name   string
	choose func(n int) int
	trace  []string

	now, refreshAt time.Duration
	broker         modelBroker
	client         modelClient
	commit         Offset

	polling      bool // the application takes whatever comes; otherwise it is busy or stuck
	pollingSince time.Duration

	settings Settings
	state    State
	serial   uint64
	inFlight []func() // answers on their way, which may arrive in any order or never

	truth truth
}

func oneOf[T any](w *world, values ...T) T { return values[w.choose(len(values))] }

func (w *world) chance(oneIn int) bool { return w.choose(oneIn) == 0 }

func simulate(t *testing.T, name string, steps int, choose func(n int) int) {
	w := &world{t: t, name: name, choose: choose, refreshAt: refresh}
	w.broker = modelBroker{
		readCommitted: w.chance(2), id: 1, openFrom: -1, skew: oneOf(w, 0, 0, 40*time.Second),
		config: TopicConfig{
			RetentionTime: oneOf(w, 0, time.Minute, time.Hour), RetentionBytes: oneOf[int64](w, 0, 0, 40*entryBytes),
			Timestamps: oneOf(w, CreateTime, CreateTime, LogAppendTime),
		},
	}
	w.client = modelClient{reset: oneOf(w, Earliest(), Latest(), Latest(), Offset{}), showsLog: w.chance(2), polls: !w.chance(4)}
	w.settings = Settings{Refresh: refresh, LookUps: true, Peeks: !w.chance(5), ProducerTimestamps: w.client.polls && w.chance(4)}
	w.truth = newTruth()
	w.broker.append(record, w.choose(30), 0)
	w.commit = oneOf(w, Offset{}, At(int64(w.choose(int(w.broker.top())+1))))
	w.assign(Memory{})

	events := slices.Concat(usualEvents, usualEvents, usualEvents)
	if w.chance(2) {
		events = append(events, upheavals...)
	}
	for range steps {
		e := oneOf(w, events...)
		w.do(e.name, func() { e.happen(w) })
	}
	w.comeToRest()
}

func (w *world) do(name string, happen func()) {
	w.trace = append(w.trace, name)
	happen()
	if w.polling {
		for w.client.fetch(&w.broker, 1000) || len(w.client.buffer) > 0 && !w.client.paused {
			w.poll(1000)
		}
	}
	w.truth.noteLog(w)
	w.check()
}

func (w *world) expect(holds bool, what string) {
	if !holds {
		w.t.Helper()
		w.t.Fatalf("%s: %s\nafter: %s\nat %v: %+v\nlog: %+v, open from %d\nclient: %+v\nstate: %+v", w.name, what,
			strings.Join(w.trace[max(len(w.trace)-40, 0):], ", "), w.now, w.read(), w.broker.bounds(), w.broker.openFrom, w.client, w.state)
	}
}

func (w *world) read() Reading { return w.state.Read(w.now, wallAt(w.now)) }

type event struct {
	name   string
	happen func(w *world)
}

var usualEvents = []event{
	{"append", func(w *world) { w.write(record, 1+w.choose(8)) }},
	{"append in a transaction", func(w *world) { w.write(undecided, oneOf(w, 1, 2, 3, 5, 8, 13, 21, 600)) }},
	{"end the transaction", func(w *world) { w.broker.endTransaction(oneOf(w, record, aborted), w.now) }},
	{"retention", func(w *world) { w.broker.applyRetention(w.now) }},
	{"prefetch", func(w *world) { w.client.fetch(&w.broker, int64(1+w.choose(20))) }},
	{"poll", func(w *world) { w.poll(1 + w.choose(5)) }},
	{"start or stop polling", func(w *world) { w.polling, w.pollingSince = w.chance(3), w.now }},
	{"commit", func(w *world) { w.commit = higher(w.client.shown, Offset{}) }},
	{"read a claim", func(w *world) { w.inFlight = append(w.inFlight, w.readClaim()) }},
	{"time passes", func(w *world) { w.pass(oneOf(w, time.Millisecond, time.Second, refresh), w.chance(4)) }},
	{"time passes", func(w *world) { w.pass(refresh, false) }},
	{"an answer arrives", func(w *world) { w.takeInFlight()() }},
}

var upheavals = []event{
	{"an answer is lost", func(w *world) { w.takeInFlight() }},
	{"pause or resume", func(w *world) {
		w.client.paused = w.chance(2)
		w.state.Paused(w.client.paused)
	}},
	{"fetches fail or recover", func(w *world) {
		w.client.failing = w.chance(2)
		w.truth.disturbed = true
	}},
	{"seek", func(w *world) {
		to := oneOf(w, Earliest(), Latest(), At(w.broker.start), At(int64(w.choose(int(w.broker.top())+1))))
		w.client.startAt(to, &w.broker)
		w.serial++
		w.truth.started(w)
		w.carryOut(w.state.Sought(to, w.serial, w.now))
	}},
	{"rebalance", func(w *world) { w.assign(w.state.Memory()) }},
	{"delete records", func(w *world) { w.broker.start += int64(w.choose(int(w.broker.top()-w.broker.start) + 1)) }},
	{"truncate", (*world).truncate},
	{"make the topic again", (*world).replaceTopic},
}

func (w *world) write(kind entryKind, n int) { w.broker.append(kind, n, w.now) }

func (w *world) takeInFlight() func() {
	if len(w.inFlight) == 0 {
		return func() {}
	}
	i := w.choose(len(w.inFlight))
	arrive := w.inFlight[i]
	w.inFlight = slices.Delete(w.inFlight, i, i+1)
	return arrive
}

// later has an answer arrive at once, or puts it on its way if the network is slow.
func (w *world) later(slow bool, arrive func()) {
	if slow {
		w.inFlight = append(w.inFlight, arrive)
	} else {
		arrive()
	}
}

func (w *world) assign(memory Memory) {
	c := &w.client
	c.origin = w.commit
	if !c.origin.Known() {
		c.origin = oneOf(w, Earliest(), Latest())
	}
	c.startAt(c.origin, &w.broker)
	c.paused, w.inFlight = false, nil
	w.state = New(&w.settings, memory, w.now)
	w.state.Configured(w.broker.config)
	w.state.TopicFound([16]byte{w.broker.id}, w.now)
	w.truth.assigned(w)
	w.readClaim()()
}

// truncate cuts the log as an unclean election does. It is seen only if a
// look-up comes before the log has grown again, so here one does.
func (w *world) truncate() {
	b, c := &w.broker, &w.client
	if b.openFrom >= 0 || c.failing {
		return
	}
	w.lookUp(false)
	cut := b.start + int64(w.choose(int(b.top()-b.start)+1))
	b.entries, w.commit = b.entries[:cut], Offset{}
	c.fetched.End = lower(c.fetched.End, At(cut)) // A prefetched end would be wrong until the next answer.
	w.truth.logChanged(w)
	w.lookUp(false)
	if c.shown.After(At(cut)) {
		w.expect(!w.read().Lag.OK || w.state.cursor.next != c.shown, "a position beyond the log has no lag")
	}
	if c.fetchAt > cut { // The client finds where the log has diverged.
		w.inFlight = nil
		c.startAt(lower(At(cut), At(c.next(b))), b)
		w.serial++
		w.truth.started(w)
		w.carryOut(w.state.Sought(c.shown, w.serial, w.now))
	}
}

// replaceTopic leaves the client in the old log until the group rebalances.
func (w *world) replaceTopic() {
	b := &w.broker
	w.readClaim()()
	w.state.TopicFound([16]byte{b.id}, w.now)
	b.id, b.entries, b.start, b.openFrom, w.commit = b.id+1, nil, 0, -1, Offset{}
	w.write(record, w.choose(30))
	w.state.TopicFound([16]byte{b.id}, w.now)
	for _, arrive := range w.inFlight {
		arrive()
	}
	w.expect(!w.state.log.end.Known() || w.state.log.end == w.state.log.claimedEnd, "an answer about the old log changes nothing")
	w.truth = newTruth()
	w.truth.disturbed = true
	w.lookUp(false)
	if w.client.shown.After(At(0)) {
		w.expect(!w.read().Lag.OK, "a position in the old log has no lag in the new")
	}
	w.assign(w.state.Memory())
}

func (w *world) poll(limit int) {
	c := &w.client
	if len(c.buffer) == 0 || c.paused {
		return
	}
	taken := c.buffer[:min(limit, len(c.buffer))]
	c.buffer, c.shown = c.buffer[len(taken):], At(taken[len(taken)-1]+1)
	w.truth.delivered(w, taken)
	if !c.polls {
		return
	}
	if w.chance(8) { // The claims can be read between a poll and its recording.
		w.readClaim()()
	}
	d := Delivery{First: At(taken[0]), Position: c.shown, Timestamp: w.lastTimestamp()}
	if c.showsLog {
		d.Start, d.End = c.fetched.Start, c.fetched.End
	}
	w.serial++
	w.state.Counted(int64(len(taken)), int64(len(taken))*(entryBytes-RecordOverhead))
	w.truth.told(w, c.showsLog)
	lost, _ := w.state.Delivered(&d, w.serial, w.now)
	w.truth.lost(w, lost)
}

// lastTimestamp is what the client shows of the last record that it has handed over.
func (w *world) lastTimestamp() Timestamp {
	if !w.truth.reading {
		return 0
	}
	last := w.truth.last
	if w.settings.ProducerTimestamps {
		return wallAt(last.appendedAt - w.broker.skew)
	}
	return last.timestamp
}

// readClaim reads a claim now, and returns what applies it. Claims are applied in order.
func (w *world) readClaim() (apply func()) {
	c, serial := &w.client, w.serial
	claim := Claim{Origin: c.origin, Position: higher(c.shown, Offset{}), Commit: w.commit, Reset: c.reset, PollsRecorded: c.polls}
	if !c.polls {
		claim.Timestamp, claim.Drained = w.lastTimestamp(), w.polling && len(c.buffer) == 0
	}
	w.truth.claims++
	number := w.truth.claims
	return func() {
		if number != w.truth.claims {
			return
		}
		before, stale := w.state.cursor, w.state.cursor.serial > serial
		if !stale && claim.Position == c.shown {
			w.truth.told(w, false)
		}
		effects := w.state.Claimed(&claim, serial, w.now)
		after := w.state.cursor
		w.expect(!stale || before.delivered == after.delivered && before.position == after.position, "a claim never overrides a later poll or seek")
		w.carryOut(effects)
	}
}

func (w *world) carryOut(e Effects) {
	w.truth.lost(w, e.Lost)
	if e.LookUp {
		w.lookUp(w.chance(4))
	}
}

func (w *world) pass(d time.Duration, slow bool) {
	until := w.now + d
	for ; w.refreshAt <= until; w.refreshAt += refresh {
		w.now = w.refreshAt
		w.readClaim()()
		w.state.Refreshed(w.client.polls && w.polling && w.now-w.pollingSince > refresh/2, w.now, w.now)
		w.lookUp(slow)
	}
	w.now = until
}

func (w *world) lookUp(slow bool) {
	request, bounds := w.state.RequestOffsets(w.now), w.broker.bounds()
	w.truth.noteLog(w)
	w.later(slow, func() {
		before := w.state.cursor
		effects := w.state.Answered(&request, bounds, w.now)
		if !effects.Sample {
			w.expect(before == w.state.cursor, "an answer that a later one has overtaken changes nothing")
			return
		}
		w.truth.answered(w, &request)
		w.carryOut(effects)
		w.peek(bounds.End, slow)
	})
}

func (w *world) peek(end Offset, slow bool) {
	request, wanted := w.state.WantedPeek(end, w.now)
	request.MaxBytes = max(request.MaxBytes, UsualPeek)
	peek, ok := w.broker.peek(request)
	if !wanted || !ok {
		return
	}
	w.later(slow, func() {
		before := w.state.cursor
		w.state.Peeked(&request, &peek, w.now)
		w.expect(before.next == request.next || before == w.state.cursor, "a peek for an older position does not move the position")
	})
}

// comeToRest stops the producer and mends every fault, after which the values must be exact.
func (w *world) comeToRest() {
	w.do("rest", func() {
		w.client.failing, w.client.paused, w.inFlight = false, false, nil
		w.state.Paused(false)
		w.polling, w.pollingSince = w.chance(2), w.now
	})
	for range restRefreshes {
		w.do("time passes", func() { w.pass(refresh, false) })
	}
	w.checkAtRest()
}
