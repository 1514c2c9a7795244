package suite

import (
	"time"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// A case runs on one of two clocks. On the fake one the wrappers and the clients keep their
// default timings. On the real one those are shortened, or each case would take minutes.

// Refresh returns the refresh interval of the suite's consumers.
func Refresh() time.Duration { return testkit.ByClock(100*time.Millisecond, 5*time.Second) }

// Intervals returns the length of n refresh intervals, which is how a case states a time for both clocks.
func Intervals(n int) time.Duration { return time.Duration(n) * Refresh() }

// SessionTimeout is how long a member that has vanished may hold up its group, on the real clock.
const SessionTimeout = 5 * time.Second

// LongSession outlasts a throttle, which can hold heartbeats back too.
const LongSession = 2 * time.Minute

// longestSession is SessionTimeout for either clock. No client's default is above 45 s.
func longestSession() time.Duration { return testkit.ByClock(SessionTimeout, 45*time.Second) }

// brief is long enough for a client to hand over a record that it has.
func brief() time.Duration { return testkit.ByClock(20*time.Millisecond, 200*time.Millisecond) }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
