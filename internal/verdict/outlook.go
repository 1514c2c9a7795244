package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// AboutPace reports whether a problem is that of a reader which works, but too slowly. Its text then has the [Subject.Outlook].
func (k Kind) AboutPace() bool {
	return k == Late || k == FallingBehind || k == WorkersBehind || k == LagHigh || k == LossNear || k == LossAhead
}

// HasPaceProblem reports whether one of the subject's problems is [Kind.AboutPace].
func (s *Subject) HasPaceProblem() bool {
	return slices.ContainsFunc(s.Problems, func(p Problem) bool { return p.Kind.AboutPace() })
}

// Outlook says when a backlog will be gone, or why it will not and what would help. It is empty if neither is known.
func (s *Subject) Outlook() string {
	f := &s.Forecast
	if f.CatchUp > 0 {
		return "the backlog shrinks, and will be gone in " + words.Time(max(f.CatchUp, time.Second))
	}
	if f.Shortage == "" {
		return ""
	}
	arrive := fmt.Sprintf("%s records a second arrive, and one consumer does %s", words.Rate(f.Input), words.Rate(f.Speed))
	busiest := fmt.Sprintf("%s alone gets %s records a second", Place{f.Busiest.Topic, f.Busiest.Partition, -1}, words.Rate(f.Busiest.Input))
	switch {
	case f.Shortage == capacity.HotPartition:
		return fmt.Sprintf("it has a hot partition: %s, and one consumer does %s, so more consumers will not help", busiest, words.Rate(f.Speed))
	case f.Shortage == capacity.FewPartitions && s.Watched:
		return fmt.Sprintf("%s; it has as many consumers as partitions already (%d), so more will not help", arrive, f.Partitions)
	case f.Shortage == capacity.FewPartitions:
		return arrive + "; it reads only this one partition, so more consumers will not help"
	}
	text := fmt.Sprintf("%s, so it needs %d consumers, and has %d", arrive, f.Needed, f.Consumers)
	if !s.Watched { // It knows nothing of the group's other members.
		text = fmt.Sprintf("%s, so its %d partitions need %d consumers", arrive, f.Partitions, f.Needed)
	}
	if f.Busiest.Input > f.Speed {
		text += "; even that is not enough, since " + busiest
	}
	return text
}
