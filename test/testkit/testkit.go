// Package testkit holds helpers that the tests of several packages use.
package testkit

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// Patience is how long a test waits for something that should happen soon. It
// is generous, since only a failing test waits that long.
const Patience = 30 * time.Second

// PatienceByClock is Patience, or on the fake clock enough for the clients' default timeouts.
func PatienceByClock() time.Duration { return ByClock(Patience, 15*time.Minute) }

// Eventually waits until check's assertions hold.
func Eventually(t testing.TB, check func(t *assert.CollectT)) {
	t.Helper()
	// After a timeout, a check that ran on would meet closed clients, and its panic would hide the failure.
	checking := make(chan struct{}, 1) // Waiting for a mutex would stop the fake clock.
	defer func() { checking <- struct{}{} }()
	var rest time.Duration
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		select {
		case checking <- struct{}{}:
			defer func() { <-checking }()
		default:
			require.Fail(c, "the wait is over")
		}
		// On a busy machine, checking flat out would starve what is waited for.
		time.Sleep(rest)
		defer func(began time.Time) { rest = min(2*time.Since(began), 200*time.Millisecond) }(time.Now())
		check(c)
	}, PatienceByClock(), ByClock(10*time.Millisecond, 200*time.Millisecond))
}

// Must fails the test if err is set. Call it as Must(f())(t).
func Must[T any](value T, err error) func(t testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

// clearOTelEnvironment keeps the developer's own settings out of the tests.
func clearOTelEnvironment() {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name) // The name came from the environment, so it is valid.
		}
	}
}

// Main runs a package's tests in a clean environment, and then the cleanups.
// It fails if a goroutine is left behind, or on a background error that no test
// has expected.
func Main(m *testing.M, cleanups ...func()) {
	clearOTelEnvironment()
	handleErrors()
	slog.SetDefault(slog.New(slog.DiscardHandler)) // Many tests have problems on purpose. One that checks their lines has a [Log].
	status := m.Run()
	for _, cleanup := range cleanups {
		cleanup()
	}
	var leaks error
	if status == 0 { // A failed test may leave goroutines, which would only add noise.
		// When a broker drops, sarama's client can reopen a connection just as it forgets
		// it, and then never closes it. Tests with no such client check that ours do close.
		leaks = Leaks(goleak.IgnoreTopFunction("github.com/IBM/sarama.(*Broker).responseReceiver"))
	}
	if err := errors.Join(leaks, takeUnexpected()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// Leaks waits for the other goroutines to end, and describes those that do not.
func Leaks(opts ...goleak.Option) error {
	// Sarama's metrics library starts one goroutine for the life of the process.
	opts = append(opts, goleak.IgnoreAnyFunction("github.com/rcrowley/go-metrics.(*meterArbiter).tick"))
	for deadline := time.Now().Add(Patience); ; {
		if err := goleak.Find(opts...); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
