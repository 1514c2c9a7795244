package suite

import (
	"github.com/stretchr/testify/assert"
)

// lossCases are about jumps that several consumers make.
func lossCases() []Case {
	return []Case{
		{Name: "a jump counts once when another member repeats it", Real: true, Run: func(s *Scene) {
			repeatedJump(s, "b", s.Group, Expired(800, 0), Skipped(0, 0))
		}},
		{Name: "a jump counts once when a replacement repeats it", Run: func(s *Scene) {
			repeatedJump(s, "a", s.Group, Expired(800), Skipped(0))
		}},
		{Name: "a jump counts for each group", Run: func(s *Scene) {
			repeatedJump(s, "b", s.NewName(), Expired(800, 800), Skipped(0, 0))
		}},
	}
}

// repeatedJump has client "a" jump from offset 100 to 900, and leave without a commit. Then another does the same.
func repeatedJump(s *Scene, nextID, nextGroup string, wants ...Want) {
	tp := s.Log(1000)
	s.Commit(s.Group, tp, 100)
	s.Commit(nextGroup, tp, 100)
	s.DeleteRecords(tp, 900)
	jump := func(id, group string) Consumer {
		cfg := s.Config(tp)
		cfg.ClientID, cfg.Group = id, group
		c := s.Open(cfg)
		assert.EqualValues(s.T, 900, s.Take(c, 10)[0].Offset)
		s.Soon(Lag(90).ViaAny())
		s.Refreshes(3)
		return c
	}
	first := jump("a", s.Group)
	s.Soon(Expired(800))
	first.Close()
	jump(nextID, nextGroup)
	s.Soon(wants...)
}
