// Package tasks runs background look-ups side by side, one at a time of each
// name, so that a broker that hangs holds up only its own.
package tasks

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/report"
)

const (
	// Deadline is how long one look-up may take.
	Deadline = 4 * time.Second

	// routineFailures is how many times in a row a task fails before a [Routine] error is reported.
	routineFailures = 3
)

var errIgnoresDeadline = errors.New("the look-up ignores its deadline, and no other starts until it returns")

type routineError struct{ error }

func (e routineError) Unwrap() error { return e.error }

// Routine marks an error that the next try usually mends, such as a leader that
// has moved. It is reported only if the task keeps failing.
func Routine(err error) error { return routineError{err} }

// Runner runs the look-ups of one wrapper.
type Runner struct {
	ctx    context.Context
	report *report.Reporter

	mu       sync.Mutex
	running  map[string]func() // by task, what to call when it ends, which may be nil
	failures map[string]int    // by task, how many times in a row it has failed
}

// NewRunner returns a Runner whose look-ups are cancelled with ctx.
func NewRunner(ctx context.Context, reporter *report.Reporter) *Runner {
	return &Runner{ctx: ctx, report: reporter, running: map[string]func(){}, failures: map[string]int{}}
}

// Busy reports whether task is running. If so, and then is not nil, then is
// called when the task ends.
func (r *Runner) Busy(task string, then func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, busy := r.running[task]
	if busy && then != nil {
		r.running[task] = then
	}
	return busy
}

// Go starts task unless it is running, and reports its error or panic.
func (r *Runner) Go(task string, lookUp func(ctx context.Context) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, busy := r.running[task]; busy || r.ctx.Err() != nil {
		return
	}
	r.running[task] = nil
	go r.run(task, lookUp)
}

func (r *Runner) run(task string, lookUp func(ctx context.Context) error) {
	ctx, cancel := context.WithTimeout(r.ctx, Deadline)
	defer cancel()
	overrun := time.AfterFunc(2*Deadline, func() { r.report.Error(task, errIgnoresDeadline) })
	err := report.Guard(func() error { return lookUp(ctx) })
	overrun.Stop()

	then, failures := r.finish(task, err != nil)
	if then != nil {
		then()
	}
	_, routine := errors.AsType[routineError](err)
	if err != nil && r.ctx.Err() == nil && (!routine || failures >= routineFailures) {
		r.report.Error(task, err)
	}
}

func (r *Runner) finish(task string, failed bool) (then func(), failures int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	then = r.running[task]
	delete(r.running, task)
	if failed {
		r.failures[task]++
	} else {
		delete(r.failures, task)
	}
	return then, r.failures[task]
}
