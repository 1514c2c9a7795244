package verdict

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachStepWarnsAtAFifthOfTheLimitAndIsCriticalAtTheWhole(t *testing.T) {
	for i, f := range faults {
		for limit, times := range map[time.Duration][2]time.Duration{
			DefaultStuckAfter: {time.Minute, 5 * time.Minute},
			10 * time.Second:  {2 * time.Second, 10 * time.Second},
		} {
			if f.lookedUp && limit < time.Minute {
				times = [2]time.Duration{15 * time.Second, 20 * time.Second} // three refreshes, and four
			}
			t.Run(string(f.kind)+"/"+limit.String(), func(t *testing.T) {
				m := newModel()
				m.StuckAfter, m.began[i] = limit, epoch
				assert.Empty(t, m.decide(times[0]-1).Problems)
				assert.Equal(t, map[Kind]Level{f.kind: Warning}, levels(m.decide(1)))
				s := m.decide(times[1] - times[0] - 1)
				assert.Equal(t, map[Kind]Level{f.kind: Warning}, levels(s))
				assert.False(t, restarts(s))
				s = m.decide(1)
				assert.Equal(t, map[Kind]Level{f.kind: Critical}, levels(s))
				assert.Equal(t, f.blocks, restarts(s))
			})
		}
	}
}

func TestAHandlerGetsTheWholeLimitAgainAfterAnOutage(t *testing.T) {
	m := newModel()
	m.began[faultOf(Cluster)], m.began[faultOf(HandlerStuck)] = epoch, epoch
	m.decide(20 * time.Minute)
	delete(m.began, faultOf(Cluster))
	assert.Empty(t, m.decide(time.Minute-1).Problems)
	assert.False(t, restarts(m.decide(4*time.Minute)))
	assert.True(t, restarts(m.decide(1)))
}

func TestARestoreThatMovesExcusesACallbackWhileSendsAreInFlight(t *testing.T) {
	m := newModel()
	m.began[faultOf(Callback)] = epoch
	m.change = func(c *Client) {
		faults[faultOf(Restore)].apply(c, m.now.Add(-time.Second), m.now)
		c.Producer.PendingSince = m.now.Add(-time.Millisecond)
	}
	for range 20 {
		assert.Empty(t, m.decide(time.Minute).Problems)
	}
}

func TestAClientThatLeavesItsGroupKeepsItsProblem(t *testing.T) {
	for _, kind := range []Kind{Poll, CommitRefused} {
		m := newModel()
		m.began[faultOf(kind)] = epoch
		m.change = func(c *Client) {
			c.Adapter.LeavesWithoutPolls, c.Adapter.Commits, c.Consumer.Partitions[0].OldestUnread = true, c.Membership.Refusals, epoch
			if m.now.Sub(epoch) > 2*time.Minute {
				c.Consumer.Partitions = nil
			}
		}
		m.decide(time.Minute)
		assert.Equal(t, map[Kind]Level{kind: Critical}, levels(m.decide(4*time.Minute)))
	}
}

func TestARestartIsTriedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		startedBefore, waited time.Duration
		want                  Spared
	}{
		"a new process hangs on a record that had waited for the limit": {time.Second, 5 * time.Minute, WasTried},
		"a new process hangs on a new record":                           {time.Second, 5*time.Minute - 1, ""},
		"an old process hangs on an old record":                         {time.Hour, time.Hour, ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel()
			m.began[faultOf(HandlerStuck)] = epoch
			m.change = func(client *Client) {
				client.Started, client.Handler.Active[0].Written = epoch.Add(-c.startedBefore), epoch.Add(-c.waited)
			}
			p := m.decide(5 * time.Minute).Problems[0]
			assert.Equal(t, []Level{Critical}, []Level{p.Level})
			assert.Equal(t, c.want, p.Spared)
			assert.Equal(t, c.want == "", p.Restart)
		})
	}
}

func TestTheShareOfFailures(t *testing.T) {
	for _, c := range []struct {
		failures, records int64
		want              Level
	}{{4, 4, None}, {5, 501, None}, {5, 500, Warning}, {99, 1000, Warning}, {100, 1000, Critical}, {5, 5, Critical}} {
		for kind, count := range map[Kind]func(*Client){
			Failing: func(client *Client) { client.Handler.GivenUp = Count{Records: c.records, Failures: c.failures} },
			Dropping: func(client *Client) {
				client.Producer.Topics = []Output{{"invoices", c.records - c.failures, c.failures}}
			},
		} {
			m := newModel()
			m.decide(0)
			m.change = count
			assert.Equal(t, c.want, levels(m.decide(time.Second))[kind], "%s, %d of %d", kind, c.failures, c.records)
			assert.Empty(t, m.decide(6*time.Minute).Problems, "they are older than the limit")
		}
	}
}

func TestAProducerThatGivesUpOnAllItsRecordsAtOnceIsStillBlocked(t *testing.T) {
	const sendInterval = 6 * time.Second
	for _, patience := range []time.Duration{2 * time.Minute, 294 * time.Second, 5 * time.Minute, 7 * time.Minute} {
		for _, handlerFailsToo := range []bool{false, true} {
			m := newModel()
			m.change = func(c *Client) {
				gaveUp := m.now.Sub(epoch).Truncate(patience)
				failed := int64(gaveUp / sendInterval)
				c.Producer.Topics = []Output{{Topic: "invoices", Failed: failed}}
				if next := epoch.Add(gaveUp + sendInterval); !next.After(m.now) {
					c.Producer.PendingSince = next
				}
				if handlerFailsToo {
					c.Handler.GivenUp = Count{Records: failed, Failures: failed}
				}
			}
			pageAt := epoch.Add(min(patience, sendInterval+DefaultStuckAfter))
			for m.now.Sub(epoch) < 30*time.Minute {
				if got := levels(m.decide(time.Second)); !m.now.Before(pageAt) {
					require.Equal(t, map[Kind]Level{OutputBlocked: Critical}, got,
						"after %s, giving up every %s, with a handler that fails too: %t", m.now.Sub(epoch), patience, handlerFailsToo)
				}
			}
		}
	}
}

func TestLateGivesWayToAStuckStep(t *testing.T) {
	m := newModel()
	m.MaxDelay = time.Minute
	m.change = func(c *Client) { c.Consumer.Partitions[3].Lag, c.Consumer.Partitions[3].OldestUnread = 10, epoch }
	assert.Empty(t, m.decide(time.Minute).Problems)
	s := m.decide(time.Second)
	require.Equal(t, map[Kind]Level{Late: Critical}, levels(s))
	assert.Equal(t, "orders/3: a record has waited for 61 s, which is past the maximum delay", s.Problems[0].Text(s))

	m.began[faultOf(HandlerStuck)] = m.now
	assert.Equal(t, map[Kind]Level{HandlerStuck: Critical}, levels(m.decide(5*time.Minute)))
}

func TestAProducerExplainsAnotherClientsHandler(t *testing.T) {
	m := newModel()
	m.now = epoch.Add(5 * time.Minute)
	consumer, producer := m.healthy(), Client{Name: Name{ID: "writer"}, Limits: m.Limits, Used: true}
	faults[faultOf(HandlerStuck)].apply(&consumer, epoch, m.now)
	producer.Producer.PendingSince = epoch
	for _, s := range judge(new(History), []Client{consumer, producer}, m.now).Subjects {
		assert.Equal(t, map[Kind]Level{OutputBlocked: Critical}, levels(&s), s.ID)
		assert.False(t, restarts(&s), s.ID)
	}
}

// watched judges one group, whose commit on orders/2 has rested since the epoch, and which had a member then.
func watched(limits Limits, empty bool, after time.Duration) map[Kind]Level {
	h, found := new(History), map[Kind]Level{}
	for passed := time.Duration(0); passed <= after; passed += time.Minute {
		now := epoch.Add(passed)
		watcher := Client{Name: Name{Watcher: true}, Limits: limits, Used: true, Groups: []Group{{
			ID: "billing", Limits: limits, Empty: empty && passed > 0, Lag: 10,
			Partitions: []Partition{{Place: Place{"orders", 2, 7}, Lag: 10, UnreadSince: epoch, OldestUnread: epoch}},
		}}}
		found = levels(&judge(h, []Client{watcher}, now).Subjects[1])
	}
	return found
}

func TestAWatchedGroup(t *testing.T) {
	usual, nightly := newModel().Limits, newModel().Limits
	nightly.MaxDelay = 26 * time.Hour
	assert.Empty(t, watched(usual, true, 0))
	assert.Equal(t, map[Kind]Level{Down: Warning}, watched(usual, true, 4*time.Minute))
	assert.Equal(t, map[Kind]Level{Down: Critical}, watched(usual, true, 5*time.Minute))
	assert.Equal(t, map[Kind]Level{Stalled: Critical}, watched(usual, false, 5*time.Minute))
	assert.Empty(t, watched(nightly, true, 26*time.Hour))
	assert.Equal(t, map[Kind]Level{Down: Critical}, watched(nightly, true, 26*time.Hour+time.Minute))
	assert.Equal(t, map[Kind]Level{Stalled: Critical}, watched(nightly, false, 5*time.Minute), "a job that runs must move")
}

func TestOnlyALimitByAPatternClaimsAnAbandonedGroup(t *testing.T) {
	limits := newModel().Limits
	limits.Chosen, limits.MaxDelay = true, time.Hour
	for named, want := range map[bool]Level{false: Warning, true: Critical} {
		h := new(History)
		watcher := []Client{{Name: Name{Watcher: true}, Limits: limits, Used: true, Groups: []Group{{
			ID: "billing", Limits: limits, Named: named, Empty: true, Lag: 10,
			Partitions: []Partition{{Place: Place{"orders", 2, 7}, Lag: 10, UnreadSince: epoch, OldestUnread: epoch.Add(-48 * time.Hour)}},
		}}}}
		judge(h, watcher, epoch)
		assert.Equal(t, map[Kind]Level{Down: want}, levels(&judge(h, watcher, epoch.Add(10*time.Minute)).Subjects[1]))
	}
}
