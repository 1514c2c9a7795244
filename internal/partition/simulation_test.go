// The simulation is outside the package, so that the compiler keeps its judge
// from looking into a State. It has these parts:
//
//	model_test.go         a broker, a group and a client
//	simulation_test.go    the events that happen to them
//	wiring_test.go        tells a State of those, as package fetch does
//	heard_test.go         what the State has been told of the log and the position
//	truth_test.go         judges lag, lead, losses and times
//	committruth_test.go   judges the values of commits
//	restoretruth_test.go  judges those of a restore

package partition_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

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

// world is a broker, a group, a client, an application and the State that watches them.
type world struct {
	t      *testing.T
	name   string
	choose func(n int) int
	trace  []string

	now, refreshAt time.Duration
	broker         modelBroker
	group          modelGroup
	client         modelClient

	polling      bool // the application takes whatever comes; otherwise it is busy or stuck
	pollingSince time.Duration
	plodding     bool // it never does, so that a restore lasts

	settings  partition.Settings
	state     partition.State
	restore   partition.Restore
	serial    uint64   // of the last poll or seek
	claims    int      // how many have been read
	inFlight  []func() // answers on their way, which may arrive in any order or never
	congested bool     // most answers are slow

	heard    heard
	truth    truth
	commits  commitTruth
	restored restoreTruth
}

func oneOf[T comparable](w *world, values ...T) T { return values[w.choose(len(values))] }

func (w *world) chance(oneIn int) bool { return w.choose(oneIn) == 0 }

// between includes both ends.
func (w *world) between(low, high int64) int64 { return low + int64(w.choose(int(high-low)+1)) }

func simulate(t *testing.T, name string, steps int, choose func(n int) int) {
	w := &world{t: t, name: name, choose: choose, refreshAt: refresh, trace: make([]string, 0, steps+restRefreshes+1)}
	w.setUp()
	events := slices.Concat(usualEvents, usualEvents, usualEvents)
	if w.chance(2) {
		events = append(events, upheavals...)
	}
	for range steps {
		e := events[w.choose(len(events))]
		w.do(e.name, func() { e.happen(w) })
	}
	w.comeToRest()
}

func (w *world) setUp() {
	w.broker = modelBroker{
		readCommitted: w.chance(2), id: 1, openFrom: none, skew: oneOf(w, 0, 0, 40*time.Second),
		config: partition.TopicConfig{
			RetentionTime: oneOf(w, 0, time.Minute, time.Hour), RetentionBytes: oneOf[int64](w, 0, 0, 40*entryBytes),
			Timestamps: oneOf(w, partition.CreateTime, partition.CreateTime, partition.LogAppendTime),
		},
	}
	w.client = modelClient{
		reset: oneOf(w, partition.Earliest(), partition.Latest(), partition.Latest(), partition.Offset{}), showsLog: w.chance(2), polls: !w.chance(4), showsFirst: w.chance(2),
	}
	w.group = modelGroup{style: commitStyle(w.choose(int(commitStyles))), commit: none}
	w.settings = partition.Settings{
		Refresh: refresh, LookUps: true, Peeks: !w.chance(5), ProducerTimestamps: w.client.polls && w.chance(4),
		CommitLookUps: w.group.style != byCall && (w.group.style == latestUntilCommit || !w.chance(5)),
	}
	w.write(record, w.choose(30))
	if w.group.style != noGroup && w.chance(2) {
		w.group.commit = w.between(0, w.broker.top())
	}
	if w.plodding = w.chance(4); w.plodding {
		w.write(record, 80)
	}
	w.truth, w.commits = truth{}, newCommitTruth()
	w.assign(partition.Memory{})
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
	r := w.read()
	w.check(&r)
	w.commits.check(w, &r)
	w.restored.check(w, &r)
}

func (w *world) expect(holds bool, what string) {
	if !holds {
		w.t.Helper()
		w.t.Fatalf("%s: %s\nafter: %s\nat %v: %+v\nlog: %+v, open from %d\ngroup: %+v\nclient: %+v\nheard: %+v\nof commits: %+v\nof the restore: %+v",
			w.name, what, strings.Join(w.trace[max(len(w.trace)-40, 0):], ", "), w.now, w.readRestoring(w.read()),
			w.broker.bounds(), w.broker.openFrom, w.group, w.client, w.heard, w.commits, w.restored)
	}
}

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
	{"start or stop polling", func(w *world) { w.polling, w.pollingSince = !w.plodding && w.chance(3), w.now }},
	{"commit", (*world).commit},
	{"read a claim", func(w *world) { w.inFlight = append(w.inFlight, w.readClaim()) }},
	{"time passes", func(w *world) { w.pass(oneOf(w, time.Millisecond, time.Second, refresh), w.chance(4)) }},
	{"time passes", func(w *world) { w.pass(refresh, w.congested) }},
	{"an answer arrives", func(w *world) { w.takeInFlight()() }},
}

var upheavals = []event{
	{"an answer is lost", func(w *world) { w.takeInFlight() }},
	{"the network slows or recovers", func(w *world) { w.congested = w.chance(2) }},
	{"pause or resume", func(w *world) {
		w.client.paused = w.chance(2)
		w.state.Paused(w.client.paused)
	}},
	{"fetches fail or recover", func(w *world) {
		w.client.failing = w.chance(2)
		w.truth.disturbed = true
	}},
	{"seek", func(w *world) {
		w.seek(oneOf(w, partition.Earliest(), partition.Latest(), partition.At(w.broker.start), partition.At(max(w.group.commit, 0)), partition.At(w.between(0, w.broker.top()))))
	}},
	{"rebalance", (*world).rebalance},
	{"delete records", func(w *world) { w.broker.start = w.between(w.broker.start, w.broker.top()) }},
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

// commit is of all that was handed over, or of a part while the rest is being worked on.
func (w *world) commit() {
	if w.group.style == noGroup || !w.client.shown.Known() {
		return
	}
	to := w.client.shown.Value()
	if to > w.group.commit && w.chance(2) {
		to = w.between(max(w.group.commit, 0), to)
	}
	w.group.set(to)
	w.callWithCommit()
}

// rebalance may give the partition to another member for a moment, which moves the commit on.
func (w *world) rebalance() {
	if w.group.style != noGroup && w.chance(4) {
		w.group.set(w.between(max(w.group.commit, 0), w.broker.top()))
	}
	w.assign(w.state.Memory())
}

// truncate cuts the log as an unclean election does. It is seen only if a
// look-up comes before the log has grown again, so here one does.
func (w *world) truncate() {
	b, c := &w.broker, &w.client
	if b.openFrom != none || c.failing {
		return
	}
	w.readClaim()()
	w.lookUp(false)
	cut := w.between(b.start, b.top())
	b.entries = b.entries[:cut]
	if w.group.commit > cut { // The model's client could not begin there.
		w.group.set(none)
		w.callWithCommit()
	}
	c.fetched.End = partition.At(min(c.fetched.End.Value(), cut)) // A prefetched end would be wrong until the next answer.
	w.truth.logChanged(w)
	w.lookUp(false)
	if r := w.read(); c.shown.After(partition.At(cut)) {
		w.expect(!r.Lag.OK || w.heard.mayHaveReset, "a position beyond the log has no lag")
	}
	if c.fetchAt > cut { // The client finds where the log has diverged.
		w.inFlight = nil
		w.seek(partition.At(min(cut, c.next(b))))
	}
}

// replaceTopic leaves the client in the old log until the group rebalances.
func (w *world) replaceTopic() {
	b := &w.broker
	w.readClaim()()
	w.state.TopicFound([16]byte{b.id}, w.now)
	b.id, b.entries, b.start, b.openFrom, w.group.commit = b.id+1, nil, 0, none, none
	w.write(record, w.choose(30))
	w.state.TopicFound([16]byte{b.id}, w.now)
	w.restore, w.restored = partition.Restore{}, newRestoreTruth()
	w.truth, w.commits = truth{}, newCommitTruth()
	w.truth.disturbed = true
	w.heard.forgetLog()

	before := w.read()
	for len(w.inFlight) > 0 {
		w.takeInFlight()()
	}
	w.expect(w.read() == before, "an answer about the old log changes nothing")
	w.lookUp(false)
	r := w.read()
	w.expect(!r.Lag.OK || !w.client.shown.After(partition.At(0)), "a position in the old log has no lag in the new")
	w.expect(!r.Uncommitted.OK && !r.CommitStalledTime.OK, "the commit has gone with the old log")
	w.assign(w.state.Memory())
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
	r := w.read()
	w.checkAtRest(&r)
	w.commits.checkAtRest(w, &r)
}
