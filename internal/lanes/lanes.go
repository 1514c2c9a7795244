// Package lanes runs background look-ups side by side, one at a time in each
// lane, so that a broker that hangs holds up only its own.
package lanes

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/report"
)

// Deadline is how long one look-up may take.
const Deadline = 4 * time.Second

var errIgnoresDeadline = errors.New("the look-up ignores its deadline, and no other starts until it returns")

// Lanes is a set of lanes, each named by its task.
type Lanes struct {
	ctx    context.Context
	report *report.Reporter

	mu      sync.Mutex
	running map[string]*run
}

type run struct {
	then func()
}

// New returns Lanes whose look-ups are cancelled with ctx.
func New(ctx context.Context, reporter *report.Reporter) *Lanes {
	return &Lanes{ctx: ctx, report: reporter, running: map[string]*run{}}
}

// Busy reports whether task is running. If so, and then is not nil, then is
// called when the task ends.
func (l *Lanes) Busy(task string, then func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.running[task]
	if r == nil {
		return false
	}
	if then != nil {
		r.then = then
	}
	return true
}

// Go starts task unless it is running, and reports its error or panic.
func (l *Lanes) Go(task string, lookUp func(ctx context.Context) error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running[task] != nil || l.ctx.Err() != nil {
		return
	}
	l.running[task] = new(run)
	go func() {
		ctx, cancel := context.WithTimeout(l.ctx, Deadline)
		defer cancel()
		overrun := time.AfterFunc(2*Deadline, func() { l.report.Error(task, errIgnoresDeadline) })
		err := report.Guard(func() error { return lookUp(ctx) })
		overrun.Stop()
		if then := l.finish(task); then != nil {
			then()
		}
		if err != nil && l.ctx.Err() == nil {
			l.report.Error(task, err)
		}
	}()
}

func (l *Lanes) finish(task string) (then func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	then = l.running[task].then
	delete(l.running, task)
	return then
}
