package lookup

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/partition"
)

const (
	// settingsRefreshes is for how many refreshes a topic's settings are kept.
	settingsRefreshes = 60

	// settingsTries is how many look-ups in a row may fail before they are unknown.
	settingsTries = 3
)

// TopicSettings is a topic's settings, and when to ask for them again. The zero value is due.
type TopicSettings struct {
	Config partition.TopicConfig

	dueAt    time.Duration
	failures int  // in a row
	known    bool // Config is from an answer
}

// Unknown reports whether look-ups have failed to give the settings. Before the first has ended, that is not sure.
func (s *TopicSettings) Unknown() (unknown, sure bool) { return !s.known, s.known || s.failures > 0 }

// Due reports whether to ask.
func (s *TopicSettings) Due(now time.Duration) bool { return now >= s.dueAt }

// Update takes the result of a look-up. interval is the time between refreshes.
func (s *TopicSettings) Update(config partition.TopicConfig, answered bool, interval, now time.Duration) {
	refreshes := settingsRefreshes
	if answered {
		s.Config, s.failures, s.known = config, 0, true
	} else {
		s.failures++
		if s.failures >= settingsTries {
			s.Config, s.known = partition.TopicConfig{}, false
		}
		refreshes = min(1<<min(s.failures-1, 8), refreshes)
	}
	s.dueAt = now + time.Duration(refreshes)*interval - interval/2
}
