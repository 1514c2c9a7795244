package capacity

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func eachSeed(t *testing.T, seeds uint64, test func(t *testing.T, seed uint64)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, seed) })
	}
}

// anyGroup has clients of any manner, at a load between two, and a backlog of about half an hour at the difference.
func anyGroup(seed uint64, leastLoad, mostLoad float64) (w *world, input, speed float64) {
	w = newWorld(seed, 1, 0, 0)
	members, each, load := 1+w.random.IntN(4), 1+w.random.IntN(4), w.between(leastLoad, mostLoad)
	speed = pick(w, 5.0, 100, 3000)
	input = load * speed * float64(members)
	backlog := math.Abs(1-load) * speed * float64(members) * w.between(1200, 2400)
	w = newWorld(seed, members*each, input, int64(backlog))
	w.manner, w.fetch = pick(w, inTurns, mixed, sideBySide), speed*w.between(5, 90)
	w.commitEvery = pick(w, tick, time.Second, 3*time.Second, round, round+tick, 7*time.Second, 30*time.Second, time.Minute)
	w.scale(members, speed)
	return w, input, speed
}

// warmUp is how long a forecast may take to come.
func (w *world) warmUp() time.Duration { return 2*time.Minute + 3*w.commitEvery }

func TestTheCatchUpTimeIsWithinAFifthOfTheTruth(t *testing.T) {
	eachSeed(t, 200, func(t *testing.T, seed uint64) {
		w, _, _ := anyGroup(seed, 0, 0.8)
		views, goneAt := w.catchUp()
		for _, v := range views {
			left := goneAt - v.at
			if v.CatchUp > 0 || v.at > w.warmUp() && left > time.Minute+w.commitEvery {
				// A commit is seen up to a round late, which is several rounds at the pace at which a backlog shrinks.
				require.InDelta(t, left.Seconds(), v.CatchUp.Seconds(), max(left/5, 6*round+w.commitEvery).Seconds(), "at %v", v.at)
			}
		}
		for _, v := range w.run(10 * time.Minute)[2+2*w.commitEvery/round:] {
			require.Equal(t, Forecast{}, v.Forecast, "at %v, when it has caught up", v.at)
		}
	})
}

func TestTheSlowestMemberSetsTheCatchUpTime(t *testing.T) {
	for _, manner := range []manner{inTurns, mixed, sideBySide} {
		w := newWorld(1, 6, 150, 6000)
		w.add(60_000, w.logs[0], w.logs[3])
		w.manner = manner
		w.scale(3, 100)
		v := w.after(3 * time.Minute)
		_, goneAt := w.catchUp()
		assert.InEpsilon(t, 62_000/50-180, (goneAt - v.at).Seconds(), 0.02)
		assert.InEpsilon(t, goneAt-v.at, v.CatchUp, 0.1, manner)
	}
}

func TestAPartitionWithAGoroutineOfItsOwnGetsNoTimeFromTheOthers(t *testing.T) {
	w := newWorld(1, 3, 30, 0)
	w.add(30_000, w.logs[0])
	w.add(20_000, w.logs[1:]...)
	w.manner = sideBySide
	w.scale(1, 90)
	views, goneAt := w.catchUp()
	for _, v := range views[24 : len(views)-12] {
		if v.CatchUp > 0 || v.at < 8*time.Minute || v.at > 11*time.Minute { // The others are done in between.
			require.InEpsilon(t, goneAt-v.at, v.CatchUp, 0.2, "at %v", v.at)
		}
	}
}

func TestTheConsumersNeededAreWithinOneOrAFifth(t *testing.T) {
	eachSeed(t, 40, func(t *testing.T, seed uint64) {
		w := newWorld(seed, 60, 0, 0)
		members, speed := 1+w.random.IntN(5), pick(w, 20.0, 100, 3000)
		input := w.between(1.2, 4) * speed * float64(members)
		w.setInput(input)
		w.flow, w.manner, w.fetch = []flow{evenly, atRandom}[seed%2], pick(w, inTurns, mixed, sideBySide), speed*w.between(1, 10)
		w.commitEvery = pick(w, time.Second, round, round+tick, 7*time.Second, 30*time.Second)
		w.scale(members, speed)
		truth := math.Ceil(input / speed / TargetLoad)
		views := w.run(5 * time.Minute)
		for _, v := range views {
			if v.Needed > 0 || v.at > w.warmUp()+2*w.commitEvery {
				require.InDelta(t, truth, v.Needed, max(1, truth/5), "at %v", v.at)
				require.Equal(t, FewConsumers, v.Shortage, "at %v", v.at)
			}
			require.Zero(t, v.CatchUp)
		}

		w.add(600*speed*truth, w.logs...)
		w.scale(views[len(views)-1].Needed, speed)
		if v := w.after(5 * time.Minute); v.Needed > len(w.members) { // Some have a partition more than they can gain on.
			w.scale(v.Needed, speed)
		}
		views, goneAt := w.catchUp()
		assert.Less(t, goneAt, 3*time.Hour, "so many keep up")
		for _, v := range views {
			if goneAt-v.at > 5*time.Minute {
				require.InDelta(t, truth, v.Needed, max(1, truth/5), "at %v, after the rebalance", v.at)
			}
		}
	})
}

func TestBurstsDoNotSwingTheForecast(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, seed uint64) {
		w, input, _ := anyGroup(seed, 0.3, 0.7)
		period := pick(w, 20*time.Second, 30*time.Second, 45*time.Second, time.Minute, 2*time.Minute)
		w.flow = inBursts(period, pick(w, time.Second, 5*time.Second, period/2), pick(w, 1.0, 0.5))
		views, goneAt := w.catchUp()
		for i, v := range views {
			if v.at < max(4*period, w.warmUp()+time.Minute) || goneAt-v.at < 5*time.Minute {
				continue
			}
			before := views[i-1]
			require.InEpsilon(t, before.CatchUp-round, v.CatchUp, 0.1, "at %v", v.at)
			require.InDelta(t, before.Needed, v.Needed, 1, "at %v", v.at)
			require.InEpsilon(t, input, v.input.PerSecond, 0.15, "at %v", v.at)
			require.InDelta(t, (goneAt - v.at).Seconds(), v.CatchUp.Seconds(), ((goneAt-v.at)*3/10 + period).Seconds(), "at %v", v.at)
		}
	})
}

func TestAGroupThatKeepsUpHasRatesAndNoForecast(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, seed uint64) {
		w, input, _ := anyGroup(seed, 0.2, 0.8)
		w.flow = []flow{evenly, atRandom}[seed%2]
		for _, l := range w.logs {
			l.reset(l.end)
		}
		for _, v := range w.run(15 * time.Minute) {
			require.Zero(t, v.Needed+int(v.CatchUp), "at %v", v.at)
			if v.at > w.warmUp() {
				luck := 4 * math.Sqrt(input/60) * float64(seed%2)
				require.InDelta(t, input, v.input.PerSecond, input/20+luck, "at %v", v.at)
				require.InDelta(t, input, v.done.PerSecond, input/20+luck, "at %v", v.at)
			}
		}
	})
}

func TestAForecastFollowsAChangeOfPace(t *testing.T) {
	eachSeed(t, 200, func(t *testing.T, seed uint64) {
		w, input, speed := anyGroup(seed, 0.3, 1.5)
		w.add(900*speed*float64(len(w.members)), w.logs...)
		w.run(time.Duration(w.between(2, 12)) * time.Minute)
		load, all := w.between(0.2, 0.6), speed*float64(len(w.members))
		if math.Abs(input/all-load) < 0.2 { // So small a change shows only as the old pace is forgotten.
			return
		}
		if seed%2 == 0 {
			w.setInput(load * all)
		} else {
			for _, m := range w.members {
				m.speed = speed * input / all / load
			}
		}
		w.run(2*time.Minute + 3*w.commitEvery)
		views, goneAt := w.catchUp()
		for i, v := range views {
			if left := goneAt - v.at; left > 2*time.Minute+2*w.commitEvery && (v.CatchUp > 0 || i > 12) {
				require.InEpsilon(t, left, v.CatchUp, 0.2, "at %v", v.at)
			}
		}
	})
}

func TestAnyEventsGiveSaneValues(t *testing.T) {
	eachSeed(t, 60, func(t *testing.T, seed uint64) {
		w, input, speed := anyGroup(seed, 0, 2)
		w.flow, w.pooled, w.hidesOwners = []flow{evenly, atRandom, toOneAtATime}[seed%3], seed%7 == 0, seed%5 == 0
		for range 30 {
			switch l := w.logs[w.random.IntN(len(w.logs))]; w.random.IntN(7) {
			case 0:
				w.scale(w.random.IntN(20), speed*w.between(0.1, 10))
			case 1:
				l.reset(l.end * w.random.Float64())
			case 2:
				w.setInput(input * pick(w, 0, 0.01, 1.0, 100))
			case 3:
				l.hangs = !l.hangs
			case 4:
				w.add(1e12, l)
			case 5:
				l.written, l.end = 0, 0
				l.reset(0)
			}
			for _, v := range w.run(time.Duration(1+w.random.IntN(30)) * round) {
				sane := v.input.PerSecond >= 0 && v.done.PerSecond >= 0 && v.Speed >= 0 && !math.IsInf(v.input.PerSecond+v.done.PerSecond+v.Speed, 0) &&
					v.CatchUp >= 0 && v.Needed >= 0 && (w.pooled || v.Needed <= len(w.logs)) && (v.Shortage == "" || v.Needed > 0 && v.CatchUp == 0)
				require.True(t, sane, "%+v", v)
			}
		}
	})
}
