package lookup

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const refresh = 5 * time.Second

func TestMain(m *testing.M) { testkit.Main(m) }

// withRunner runs a test on a fake clock.
func withRunner(t *testing.T, name string, test func(t *testing.T, r *Runner, reported *testkit.Errors)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			test(t, NewRunner(t.Context(), report.New("app", ""), refresh, 30*time.Second), testkit.ExpectErrors(t, "task"))
		})
	})
}

// repeat offers a look-up at each refresh for some time.
func repeat(r *Runner, d time.Duration, lookUp func(ctx context.Context) error) {
	for range d / refresh {
		r.Go("task", lookUp)
		time.Sleep(refresh)
		synctest.Wait()
	}
}

func TestRefusals(t *testing.T) {
	errDenied := errors.New("denied")
	refusals := map[string]func(r *Runner, tries *int) func(context.Context) error{
		"of a whole task": func(_ *Runner, tries *int) func(context.Context) error {
			return func(context.Context) error {
				*tries++
				return &Denial{Right: Describe, Subject: `group "g"`, Err: errDenied}
			}
		},
		"of a topic": func(r *Runner, tries *int) func(context.Context) error {
			return func(context.Context) error {
				if r.DeniedTopics(Read)["t"] {
					return nil
				}
				*tries++
				return &Denial{Right: Read, Topics: []string{"t"}, Err: errDenied}
			}
		},
	}
	for name, refusal := range refusals {
		withRunner(t, name+" is told once and tried three times an hour", func(t *testing.T, r *Runner, reported *testkit.Errors) {
			tries := 0
			repeat(r, time.Hour, refusal(r, &tries))
			assert.Equal(t, 7, tries, "after 0, 5, 25, 105, 425, 1625 and 2825 s")
			repeat(r, 10*time.Hour, refusal(r, &tries))
			assert.Equal(t, 37, tries)
			assert.Len(t, reported.Containing("the right", "is missing: denied"), 1)
			assert.Empty(t, r.DeniedTopics(Describe), "another right")
		})
	}
	withRunner(t, "of topics that have gone are forgotten", func(t *testing.T, r *Runner, _ *testkit.Errors) {
		repeat(r, 2*time.Hour, func(context.Context) error {
			return &Denial{Right: Read, Topics: []string{time.Now().String()}, Err: errDenied}
		})
		assert.Less(t, len(r.denials), 250)
	})
}

func TestLogins(t *testing.T) {
	tryFor := func(r *Runner, l *Logins, d time.Duration, result error) (tries int) {
		repeat(r, d, func(ctx context.Context) error {
			return l.Try(ctx, func() error { tries++; return result })
		})
		return tries
	}
	wrongPassword := Refused(errors.New("wrong password"))
	withRunner(t, "that are refused come down to three an hour", func(t *testing.T, r *Runner, _ *testkit.Errors) {
		var l Logins
		assert.Equal(t, 7, tryFor(r, &l, time.Hour, wrongPassword))
		assert.Equal(t, 3, tryFor(r, &l, time.Hour, wrongPassword))
		l.Reset()
		assert.Equal(t, 2, tryFor(r, &l, 2*refresh, nil))
	})
	withRunner(t, "that the network fails are not held back", func(t *testing.T, r *Runner, _ *testkit.Errors) {
		assert.Equal(t, 12, tryFor(r, new(Logins), time.Minute, io.EOF))
	})
	withRunner(t, "are hurried once by an application that reads again", func(t *testing.T, r *Runner, _ *testkit.Errors) {
		var l Logins
		tryFor(r, &l, 10*time.Minute, wrongPassword)
		for _, want := range []int{1, 0} {
			r.Resumed()
			assert.Equal(t, want, tryFor(r, &l, time.Minute, wrongPassword))
		}
	})
}

func TestDeadlines(t *testing.T) {
	withRunner(t, "double up to the application's timeout, and come back", func(t *testing.T, r *Runner, _ *testkit.Errors) {
		var seconds []float64
		for _, takes := range []time.Duration{time.Hour, time.Hour, time.Hour, time.Hour, time.Second, time.Second} {
			r.Go("task", func(ctx context.Context) error {
				deadline, _ := ctx.Deadline()
				seconds = append(seconds, time.Until(deadline).Seconds())
				time.Sleep(min(takes, time.Until(deadline)))
				synctest.Wait()
				return ctx.Err()
			})
			time.Sleep(time.Minute)
		}
		synctest.Wait()
		assert.Equal(t, []float64{4, 8, 16, 30, 30, 4}, seconds)
	})
}

func TestWhichErrorsAreReported(t *testing.T) {
	withRunner(t, "a routine one the third time, and a quiet one never", func(t *testing.T, r *Runner, reported *testkit.Errors) {
		moved := func(context.Context) error { return Routine(errors.New("moved")) }
		repeat(r, 2*refresh, moved)
		assert.Empty(t, reported.Containing())
		repeat(r, refresh, moved)
		repeat(r, time.Hour, func(context.Context) error { return Quiet(io.EOF) })
		assert.Len(t, reported.Containing(), 1)
	})
}

func TestBudget(t *testing.T) {
	refreshesUntilTaken := func(b *Budget) (n int) {
		for ; !b.Take(0); n++ {
			time.Sleep(refresh)
			b.Renew()
		}
		return n
	}
	withRunner(t, "is paid off by the bytes that came", func(t *testing.T, r *Runner, _ *testkit.Errors) {
		b := &r.Budget
		require.True(t, b.Take(0))
		ctx, finish := b.Meter(t.Context(), 0)
		Received(ctx, 8*BudgetBytes)
		finish(100 * BudgetBytes)
		assert.True(t, b.Take(1), "another broker")
		assert.Equal(t, 8, refreshesUntilTaken(b))

		_, finish = b.Meter(t.Context(), 0)
		finish(2*BudgetBytes + 1)
		assert.Equal(t, 3, refreshesUntilTaken(b), "by the estimate")
		assert.Equal(t, 1, refreshesUntilTaken(b), "once a refresh")
	})
	withRunner(t, "is closed for a minute after a throttle has ended", func(t *testing.T, r *Runner, _ *testkit.Errors) {
		r.Go("task", func(ctx context.Context) error {
			Throttled(ctx, 10*time.Second)
			Throttled(ctx, time.Second)
			return nil
		})
		synctest.Wait()
		assert.Equal(t, 14, refreshesUntilTaken(&r.Budget))
		r.Budget.Throttled(0)
		assert.Equal(t, 1, refreshesUntilTaken(&r.Budget))
	})
}
