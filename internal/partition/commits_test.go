package partition

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (s *scene) uncommitted(want int64, waited time.Duration) {
	s.t.Helper()
	shows(s, "uncommitted", want, s.values().Uncommitted)
	shows(s, "commit stalled time", waited, s.values().CommitStalledTime)
}

// assignAtCommit starts the client at a commit that it tells of, in a log of 1,000 offsets.
func (s *scene) assignAtCommit(commit int64) {
	s.claim(Claim{Origin: At(commit), Commit: At(commit)})
	s.answer(span(0, 1000))
}

func TestCommitsThatTheClientTellsOf(t *testing.T) {
	situation(t, "without a group there are none", func(s *scene) {
		s.assign(0, span(0, 20))
		s.poll(0, 12)
		s.uncommitted(absent, absent)
	})
	situation(t, "the wait begins with the first record, and again with each commit", func(s *scene) {
		s.assignAtCommit(10)
		s.wait(time.Hour)
		s.uncommitted(0, 0)
		s.poll(10, 30)
		s.wait(7 * second)
		s.poll(30, 40)
		s.uncommitted(30, 7*second)
		s.Committed(At(25), s.now)
		s.wait(2 * second)
		s.Committed(At(25), s.now)
		s.uncommitted(15, 2*second)
		s.Committed(At(40), s.now)
		s.wait(time.Hour)
		s.uncommitted(0, 0)
	})
	situation(t, "with no commit they count from the first record", func(s *scene) {
		s.claim(Claim{Origin: Earliest(), NoCommit: true})
		s.uncommitted(0, absent)
		s.poll(500, 520)
		s.uncommitted(20, absent)
	})
	situation(t, "a client without polls tells its first record", func(s *scene) {
		s.claim(Claim{Origin: Earliest(), First: At(990), Position: At(990), NoCommit: true})
		s.uncommitted(0, absent)
		s.claim(Claim{Origin: Earliest(), First: At(990), Position: At(994), NoCommit: true})
		s.uncommitted(4, absent)
	})
	situation(t, "or else its origin is looked up, unless that was the log's end", func(s *scene) {
		s.claim(Claim{Origin: Earliest(), Position: At(50), NoCommit: true})
		s.uncommitted(absent, absent)
		s.answer(span(20, 100))
		s.uncommitted(30, absent)
		s.rejoin()
		s.claim(Claim{Origin: Latest(), Position: At(50), NoCommit: true})
		s.answer(span(20, 100))
		s.uncommitted(absent, absent)
	})
	situation(t, "markers that the client passes wait for no commit", func(s *scene) {
		s.assignAtCommit(0)
		s.poll(0, 5)
		s.claim(Claim{Position: At(6), Commit: At(5), PollsRecorded: true})
		s.wait(time.Hour)
		s.uncommitted(0, 0)
	})
	situation(t, "nor does what retention took", func(s *scene) {
		s.assignAtCommit(0)
		s.poll(0, 5)
		s.Committed(At(5), s.now)
		s.pollIn(800, 803, span(800, 1000))
		s.uncommitted(3, 0)
	})
	situation(t, "rewinding to the commit does not restart the wait", func(s *scene) {
		s.assignAtCommit(10)
		for try := range time.Duration(3) {
			s.poll(10, 15)
			s.uncommitted(5, try*second)
			s.seek(At(10))
			s.wait(second)
			s.uncommitted(0, (try+1)*second)
		}
	})
	situation(t, "nor does joining again, unless another member has moved the commit", func(s *scene) {
		s.assignAtCommit(10)
		s.poll(10, 15)
		s.wait(time.Minute)
		s.rejoin()
		s.uncommitted(absent, absent)
		s.assignAtCommit(10)
		s.uncommitted(0, time.Minute)
		s.rejoin()
		s.assignAtCommit(12)
		s.wait(time.Minute)
		s.uncommitted(0, 0)
	})
	situation(t, "a seek back leaves what lies before it uncommitted", func(s *scene) {
		s.assignAtCommit(5)
		s.poll(5, 13)
		s.seek(At(12))
		s.uncommitted(7, 0)
		s.seek(At(500))
		s.poll(500, 502)
		s.uncommitted(2, 0)
	})
	situation(t, "a commit that the client no longer keeps up is unknown without look-ups", func(s *scene) {
		s.assignAtCommit(5)
		s.poll(5, 13)
		s.claim(Claim{PollsRecorded: true})
		s.uncommitted(8, 0)
		s.claim(Claim{Commit: At(5), CommitIsOld: true, PollsRecorded: true})
		s.uncommitted(absent, absent)
	})
	situation(t, "a poll that does not show its first record begins where the client was", func(s *scene) {
		s.claim(Claim{Origin: At(10), NoCommit: true})
		s.poll(unknown, 14)
		s.uncommitted(4, absent)
	})
	situation(t, "a client that has only fetched its first record has nothing to commit", func(s *scene) {
		s.claim(Claim{Origin: At(5), First: At(8), Position: At(8), Commit: At(5)})
		s.wait(time.Minute)
		s.uncommitted(0, 0)
	})
	situation(t, "a commit of an earlier topic is none", func(s *scene) {
		s.assignAtCommit(5)
		s.poll(5, 13)
		s.deleted()
		s.uncommitted(absent, absent)
	})
}

// A poll without the log's start leaves it to a look-up to show what the client has skipped.
func TestUncommittedRecordsAfterASkip(t *testing.T) {
	log := span(20, 1001)
	skipped := func(name string, run func(s *scene)) {
		situation(t, name, func(s *scene) {
			s.claim(Claim{Origin: At(5), Commit: At(5), Reset: Latest()})
			s.answer(span(0, 10))
			s.poll(5, 10)
			s.poll(1000, 1001)
			run(s)
		})
	}
	skipped("leave out the skipped offsets", func(s *scene) {
		s.loses(s.answer(log), 10, 980)
		s.uncommitted(1, 0)
	})
	skipped("also after a seek to where the client is", func(s *scene) {
		s.seek(At(1001))
		s.answer(log)
		s.uncommitted(1, 0)
	})
	for name, goBack := range map[string]func(s *scene){
		"a seek":                         func(s *scene) { s.seek(At(20)) },
		"a seek to the start":            func(s *scene) { s.seek(Earliest()) },
		"a seek that only a claim shows": func(s *scene) { s.claim(Claim{Position: At(20), Reset: Latest(), PollsRecorded: true}) },
	} {
		skipped("include those that were read before the look-up, after "+name, func(s *scene) {
			goBack(s)
			s.poll(20, 30)
			s.answer(log)
			s.uncommitted(10, 0)
		})
	}
	skipped("leave out a later skip all the same", func(s *scene) {
		s.seek(At(20))
		s.poll(20, 30)
		s.answer(log)
		s.poll(2000, 2002)
		s.loses(s.answer(span(1500, 2002)), 500, 500)
		s.uncommitted(2, 0)
	})
}

func lookedUp(t *testing.T, name string, run func(s *scene)) {
	situation(t, name, func(s *scene) {
		s.settings.CommitLookUps = true
		s.claim(Claim{Origin: At(10), Commit: At(10), CommitIsOld: true})
		s.answer(span(0, 1000))
		run(s)
	})
}

// askCommit begins a look-up that must be wanted, and returns what ends it.
func (s *scene) askCommit() func(commit int64) {
	s.t.Helper()
	request, wanted := s.RequestCommit(s.now)
	require.True(s.t, wanted)
	return func(commit int64) { s.CommitFound(request, At(commit), s.now) }
}

func (s *scene) wantsNoCommit() {
	s.t.Helper()
	_, wanted := s.RequestCommit(s.now)
	assert.False(s.t, wanted)
}

func TestCommitsThatAreLookedUp(t *testing.T) {
	lookedUp(t, "only while records may be uncommitted", func(s *scene) {
		s.wantsNoCommit()
		s.uncommitted(0, 0)
		s.poll(10, 20)
		s.askCommit()(15)
		s.uncommitted(5, 0)
		s.claim(Claim{Origin: At(10), Commit: At(10), CommitIsOld: true, PollsRecorded: true})
		s.askCommit()(21) // beyond a marker
		s.wantsNoCommit()
		s.uncommitted(0, 0)
	})
	lookedUp(t, "a fast consumer is compared with the commit of the same moment", func(s *scene) {
		s.poll(10, 20)
		answer := s.askCommit()
		s.poll(20, 900)
		answer(18)
		s.uncommitted(2, 0)
	})
	lookedUp(t, "a replay is looked up, since its commit may go back", func(s *scene) {
		s.seek(At(0))
		s.poll(0, 6)
		s.askCommit()(4)
		s.uncommitted(2, 0)
	})
	lookedUp(t, "without answers the values go, and the age says so", func(s *scene) {
		s.poll(10, 20)
		s.askCommit()(10)
		for range 3 {
			s.uncommitted(10, s.now-time.Hour)
			s.askCommit()
			s.refresh(span(0, 1000))
		}
		s.uncommitted(absent, absent)
		s.age(3 * refresh)
		s.askCommit()(10)
		s.uncommitted(10, 3*refresh)
		s.age(0)
	})
	lookedUp(t, "an answer that is no longer needed is not missed", func(s *scene) {
		s.seek(At(0))
		s.poll(0, 6)
		s.askCommit()
		s.seek(Latest())
		for range 3 {
			s.refresh(span(0, 1000))
			s.wantsNoCommit()
		}
		s.uncommitted(0, 0)
		s.age(0)
	})
	lookedUp(t, "the client's word is newer than an answer, and stops the look-ups", func(s *scene) {
		s.poll(10, 20)
		answer := s.askCommit()
		s.claim(Claim{Commit: At(17), PollsRecorded: true})
		answer(10)
		s.uncommitted(3, 0)
		s.wantsNoCommit()
		s.claim(Claim{PollsRecorded: true})
		s.askCommit()(19)
		s.uncommitted(1, 0)
	})
	lookedUp(t, "nor does a later look-up make that answer count again", func(s *scene) {
		s.poll(10, 20)
		older := s.askCommit()
		s.wait(second)
		s.claim(Claim{Commit: At(17), PollsRecorded: true})
		s.claim(Claim{PollsRecorded: true})
		newer := s.askCommit()
		s.wait(second)
		older(10)
		s.uncommitted(0, second)
		newer(17)
		s.uncommitted(3, second)
	})
	lookedUp(t, "a consumer with no use for its group has none", func(s *scene) {
		s.poll(10, 20)
		s.askCommit()
		s.CommitUnused()
		s.refreshes(5, span(0, 1000))
		s.uncommitted(absent, absent)
		s.age(0)
	})
}

// An application that reads, commits, rewinds and rejoins at random, in a log without gaps.
func TestUncommittedRecordsAndLagAreTheWorkLeft(t *testing.T) {
	for seed := range uint64(300) {
		s := &scene{State: New(&Settings{Refresh: time.Hour, LookUps: true}, Memory{}, 0), t: t}
		random := rand.New(rand.NewPCG(seed, 1))
		var position, commit, furthest int64
		var since time.Duration
		s.assignAtCommit(0)
		for range 100 {
			s.wait(time.Duration(random.IntN(5)) * second)
			switch random.IntN(5) {
			case 0:
				if to := commit + random.Int64N(position-commit+1); to != commit {
					commit, furthest, since = to, position, s.now
				}
				s.Committed(At(commit), s.now)
			case 1:
				position = commit + random.Int64N(position-commit+1)
				s.seek(At(position))
			case 2:
				position = commit
				s.rejoin()
				s.assignAtCommit(commit)
			default:
				if furthest <= commit {
					since = s.now
				}
				n := 1 + random.Int64N(9)
				s.pollIn(position, position+n, span(0, 1000))
				position, furthest = position+n, max(furthest, position+n)
			}
			if furthest <= commit {
				since = s.now
			}
			s.uncommitted(position-commit, s.now-since)
			s.lag(1000 - position)
			require.False(t, t.Failed(), "seed %d", seed)
		}
	}
}
