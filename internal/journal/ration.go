package journal

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// linesOfAKind is how many problems of one kind get a line each, in a fifth of the limit. The others are counted.
const linesOfAKind = 10

// ration keeps a thousand problems from writing a thousand lines.
type ration []*share

// share is the ration of one sort of line, until a time.
type share struct {
	logger  *slog.Logger
	kind    verdict.Kind
	urgency urgency

	until         time.Time
	used, leftOut int
	summed        bool // a line has said how many were left out
}

func (r *ration) shareOf(in *incident, u urgency, now time.Time) *share {
	i := slices.IndexFunc(*r, func(s *share) bool { return s.logger == in.logger && s.kind == in.Kind && s.urgency == u })
	if i >= 0 {
		return (*r)[i]
	}
	s := &share{logger: in.logger, kind: in.Kind, urgency: u, until: now.Add(min(in.Subject.Notice(), time.Minute))}
	if u == restarts { // The reason for a restart must not wait, so this share lasts for one verdict.
		s.until = now
	}
	*r = append(*r, s)
	return s
}

// allows takes one line of the ration, or else counts it.
func (r *ration) allows(in *incident, u urgency, now time.Time) bool {
	s := r.shareOf(in, u, now)
	if s.used == linesOfAKind {
		s.leftOut++
		return false
	}
	s.used++
	return true
}

func (r *ration) leaveOut(in *incident, u urgency, now time.Time) { r.shareOf(in, u, now).leftOut++ }

// summaries counts what was left out: at once, and again at the end of a share.
func (r *ration) summaries(now time.Time) (lines []line) {
	*r = slices.DeleteFunc(*r, func(s *share) (over bool) {
		if over = !now.Before(s.until); s.leftOut > 0 && (over || !s.summed) {
			state, level := stateOf(s.urgency)
			record := slog.NewRecord(now, level, fmt.Sprintf("%s%s of this kind, not listed", prefix, words.Count(int64(s.leftOut), "more problem")), 0)
			record.AddAttrs(slog.String("problem", string(s.kind)), slog.String("state", state), slog.Int("more", s.leftOut))
			lines, s.leftOut, s.summed = append(lines, line{cmp.Or(s.logger, slog.Default()), record}), 0, true
		}
		return over
	})
	return lines
}
