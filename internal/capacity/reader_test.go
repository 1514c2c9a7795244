package capacity

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// group has members that each do 100 records a second.
func group(members, partitions int, input float64, backlog int64) *world {
	w := newWorld(1, partitions, input, backlog)
	w.scale(members, 100)
	return w
}

// comesTrue holds each forecast from now on to the truth, and wants one from a time on.
func (w *world) comesTrue(t *testing.T, within time.Duration) {
	t.Helper()
	from := w.now + within
	views, goneAt := w.catchUp()
	require.Greater(t, goneAt, from+2*time.Minute)
	for _, v := range views {
		if goneAt-v.at > time.Minute && (v.CatchUp > 0 || v.at >= from) {
			require.InEpsilon(t, goneAt-v.at, v.CatchUp, 0.2, "at %v", v.at)
		}
	}
}

func TestShortages(t *testing.T) {
	hot := func(w *world) *world { w.logs[2].rate = 150; return w }
	slow := func(w *world) *world { w.members[0].speed = 40; return w }
	with := func(w *world, change func(w *world)) *world { change(w); return w }
	for name, c := range map[string]struct {
		world    *world
		shortage Shortage
		needed   int
		busiest  bool
	}{
		"too few consumers":                          {group(2, 12, 400, 0), FewConsumers, 6, false},
		"and owners that are not known":              {with(group(2, 12, 400, 0), func(w *world) { w.hidesOwners = true }), FewConsumers, 6, false},
		"no more than the partitions":                {group(1, 4, 380, 0), FewConsumers, 4, true},
		"a number that would leave some overloaded":  {group(1, 8, 450, 0), FewConsumers, 8, false},
		"a number at which one would not gain":       {group(1, 4, 200, 0), FewConsumers, 4, false},
		"a number that has proved too low":           {group(9, 12, 606, 100_000), FewConsumers, 12, false},
		"as many consumers as partitions":            {group(4, 4, 600, 0), FewPartitions, 4, true},
		"more consumers than partitions":             {group(6, 4, 600, 0), FewPartitions, 4, true},
		"a single partition":                         {group(1, 1, 150, 0), FewPartitions, 1, true},
		"a hot partition":                            {hot(group(3, 6, 60, 0)), HotPartition, 3, true},
		"a hot partition with a consumer to itself":  {hot(group(6, 6, 60, 0)), HotPartition, 6, true},
		"a hot partition, and too few for the rest":  {hot(group(1, 6, 240, 0)), FewConsumers, 4, true},
		"one slow member does not stand for all":     {slow(group(4, 24, 320, 0)), FewConsumers, 7, false},
		"a share group may outnumber its partitions": {with(group(2, 2, 400, 0), func(w *world) { w.pooled = true }), FewConsumers, 6, false},
		"exactly as much as it can do":               {group(2, 12, 200, 100_000), FewConsumers, 3, false},
	} {
		t.Run(name, func(t *testing.T) {
			for _, v := range c.world.run(12 * time.Minute)[36:] {
				require.Equal(t, c.shortage, v.Shortage, "at %v", v.at)
				require.Equal(t, c.needed, v.Needed, "at %v", v.at)
				require.Equal(t, c.busiest, v.Busiest != Busiest{}, "at %v", v.at)
				require.Zero(t, v.CatchUp)
			}
		})
	}
}

func TestAHotPartitionIsNamedInEveryManner(t *testing.T) {
	for _, manner := range []manner{inTurns, mixed, sideBySide} {
		w := group(3, 6, 60, 0)
		w.manner, w.logs[2].rate = manner, 150
		v := w.after(5 * time.Minute)
		assert.Equal(t, HotPartition, v.Shortage, manner)
		assert.EqualValues(t, 2, v.Busiest.Partition, manner)
		assert.InEpsilon(t, 150, v.Busiest.Input, 0.01, manner)
	}
}

func TestAStuckGroupHasNoForecast(t *testing.T) {
	for name, c := range map[string]struct {
		input  float64
		breaks func(w *world)
		within time.Duration
	}{
		"every member hangs":                  {400, func(w *world) { w.pausedUntil = time.Hour }, 65 * time.Second},
		"one member hangs":                    {400, func(w *world) { w.members[0].speed = 0 }, 65 * time.Second},
		"one partition hangs among the busy":  {400, func(w *world) { w.logs[0].hangs = true }, 65 * time.Second},
		"one partition hangs while it gains":  {100, func(w *world) { w.logs[0].hangs = true }, 65 * time.Second},
		"it has no members":                   {400, func(w *world) { w.scale(0, 0) }, round},
		"one hangs, and the rest are read up": {1, func(w *world) { w.logs[0].hangs = true }, 65 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			w := group(2, 8, c.input, 100_000)
			require.Positive(t, w.after(3*time.Minute).Needed)
			c.breaks(w)
			for _, v := range w.run(30 * time.Minute)[c.within/round-1:] {
				require.Equal(t, Forecast{}, v.Forecast, "at %v", v.at)
			}
		})
	}
}

func TestAPartitionThatHangsIsNotTakenForASlowConsumer(t *testing.T) {
	w := group(2, 8, 100, 0)
	w.run(2 * time.Minute)
	w.logs[0].hangs = true
	for _, v := range w.run(20 * time.Minute) {
		require.Equal(t, Forecast{}, v.Forecast, "at %v", v.at)
	}
}

func TestAChangeOfPaceShowsWithinTwoMinutes(t *testing.T) {
	for name, change := range map[string]func(w *world){
		"the input falls":       func(w *world) { w.setInput(100) },
		"the input stops":       func(w *world) { w.setInput(0) },
		"the database recovers": func(w *world) { w.members[0].speed, w.members[1].speed = 250, 250 },
	} {
		t.Run(name, func(t *testing.T) {
			w := group(2, 6, 300, 100_000)
			w.run(12 * time.Minute)
			change(w)
			w.run(90 * time.Second)
			w.comesTrue(t, 30*time.Second)
		})
	}
}

func TestABackfillIsNotTakenForTheInput(t *testing.T) {
	w := group(2, 6, 100, 0)
	w.run(10 * time.Minute)
	w.add(200_000, w.logs...)
	for _, v := range w.run(30 * time.Second) {
		require.Zero(t, v.Needed+int(v.CatchUp))
	}
	w.comesTrue(t, time.Minute)
}

func TestASurgeEndsAForecast(t *testing.T) {
	w := group(2, 6, 100, 200_000)
	require.Positive(t, w.after(10*time.Minute).CatchUp)
	w.setInput(400)
	for _, v := range w.run(5 * time.Minute)[17:] {
		require.Zero(t, v.CatchUp, "at %v", v.at)
		require.Equal(t, 6, v.Needed, "at %v", v.at)
	}
}

func TestARebalanceBeginsANewForecast(t *testing.T) {
	w := group(1, 6, 200, 100_000)
	assert.Equal(t, 3, w.after(5*time.Minute).Needed)
	w.scale(3, 100)
	w.comesTrue(t, 135*time.Second)
}

func TestAResetIsNoWork(t *testing.T) {
	for name, to := range map[string]func(l *modelLog) float64{
		"back":    func(*modelLog) float64 { return 0 },
		"forward": func(l *modelLog) float64 { return l.end - 20_000 },
	} {
		for how, stops := range map[string]bool{"with a tool": true, "by a seek": false} {
			t.Run(name+" "+how, func(t *testing.T) {
				w := group(2, 6, 100, 600_000)
				w.run(5 * time.Minute)
				if stops {
					w.scale(0, 0)
					w.run(20 * time.Second)
				}
				for _, l := range w.logs {
					l.reset(to(l))
				}
				views := w.run(10 * time.Second)
				if stops {
					w.scale(2, 100)
				}
				for _, v := range append(views, w.run(30*time.Second)...) {
					require.LessOrEqual(t, v.done.PerSecond, 210.0, "at %v", v.at)
					require.InEpsilon(t, 100, v.input.PerSecond, 0.01)
					require.Zero(t, v.CatchUp)
				}
				w.comesTrue(t, time.Minute)
			})
		}
	}
}

func TestATopicThatIsMadeAgainIsMeasuredAfresh(t *testing.T) {
	w := group(2, 6, 100, 600_000)
	w.run(5 * time.Minute)
	for _, l := range w.logs {
		l.written, l.end = 0, 0
		l.reset(0)
	}
	w.setInput(50)
	views := w.run(5 * time.Minute)
	for _, v := range views {
		require.Zero(t, v.Needed+int(v.CatchUp), "at %v", v.at)
		if v.input.Known || v.at > 6*time.Minute {
			require.InEpsilon(t, 50, v.input.PerSecond, 0.02, "at %v", v.at)
		}
		if v.done.Known || v.at > 6*time.Minute {
			require.InEpsilon(t, 50, v.done.PerSecond, 0.1, "at %v", v.at)
		}
	}
}

func TestConsumersThatAssignThemselvesHaveACatchUpTime(t *testing.T) {
	var reader Reader
	var input, done Meter
	for i := range int64(25) {
		at := time.Duration(i) * round
		input.Note(50, at, defaults)
		reader.Note(&Sample{
			At: at, Topics: []Topic{{Input: input.Rate(at, defaults), Done: &done}},
			Partitions: []Partition{{End: 10_000 + 50*i, Lag: 10_000 - 50*i, Step: Step{Records: 100}, Waiting: true}},
		}, defaults)
	}
	f := reader.Forecast(2*time.Minute, defaults)
	assert.InDelta(t, 880, f.CatchUp.Seconds(), 0.01)
	assert.Zero(t, f.Needed, "Kafka does not say how many they are")
	assert.InDelta(t, 20, done.Rate(2*time.Minute, defaults).PerSecond, 1e-9)
	assert.Equal(t, Forecast{}, reader.Forecast(2*time.Minute+5*round, defaults), "the sample is stale")
}

func TestAReaderThatHasCaughtUpKeepsNothing(t *testing.T) {
	w := group(2, 6, 100, 20_000)
	w.catchUp()
	w.run(6 * time.Minute)
	assert.Nil(t, w.reader.behind)
}

func TestScalingShowsWhetherPartitionsShareAConsumersTime(t *testing.T) {
	for manner, speed := range map[manner]float64{mixed: 150, sideBySide: 75} {
		t.Run(string(manner), func(t *testing.T) {
			w := newWorld(1, 4, 60, 40_000)
			w.add(60_000, w.logs[0])
			w.manner = manner
			w.scale(1, 150)
			w.run(2 * time.Minute)
			w.scale(2, speed)
			w.comesTrue(t, 135*time.Second)
		})
	}
}

func TestAConsumerThatTakesAllThatWaitsInEachPoll(t *testing.T) {
	for input, needed := range map[float64]int{80: 0, 130: 2, 200: 3} {
		w := group(1, 6, input, 0)
		w.manner, w.perPoll, w.fetch = inTurns, true, 10_000
		views := w.run(6 * time.Minute)
		assert.Equal(t, needed, slices.MaxFunc(views, func(a, b view) int { return a.Needed - b.Needed }).Needed, "the most, at %v a second", input)
		assert.Equal(t, needed, views[len(views)-1].Needed, "the last, at %v a second", input)
	}
}

func TestPartitionsThatWaitTheirTurnAreNotStuckAfterAPause(t *testing.T) {
	w := group(1, 6, 50, 200_000)
	w.manner, w.fetch = inTurns, 9000
	w.run(8 * time.Minute)
	w.pausedUntil = w.now + 2*time.Minute + tick
	assert.Equal(t, Forecast{}, w.after(2*time.Minute).Forecast)
	w.comesTrue(t, 2*time.Minute)
}
