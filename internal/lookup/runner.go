// Package lookup decides what background look-ups may cost a cluster, whichever
// client sends them: how long each may take, when one that was refused is tried
// again, how many bytes may be read, and which errors are worth a report.
//
// A [Runner] belongs to one wrapper. The context that it gives a look-up leads
// back to it, so that the code at the connection can tell it of a throttle.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/report"
)

const (
	// Deadline is how long a look-up may take, until one has needed more.
	Deadline = 4 * time.Second

	// routineFailures is how many times in a row a task fails before a [Routine] error is reported.
	routineFailures = 3
)

var errIgnoresDeadline = errors.New("the look-up ignores its deadline, and no other starts until it returns")

// Runner runs the look-ups of one wrapper side by side, one at a time of each
// task, so that a broker that hangs holds up only its own.
type Runner struct {
	Budget Budget

	ctx      context.Context
	report   *report.Reporter
	interval time.Duration
	longest  time.Duration // of the deadlines

	mu        sync.Mutex
	tasks     map[string]*task
	denials   denials
	resumedAt time.Time
}

// task is the look-ups of one name.
type task struct {
	running  bool
	then     func() // is called when the running one ends, and may be nil
	failures int    // in a row
	deadline time.Duration
	denied   backoff
	groups   denials // by task, since describing a group takes rights that reading its commits does not
}

// NewRunner returns a Runner whose look-ups are cancelled with ctx, and are
// repeated at interval. Their deadline doubles each time that it is missed, up to
// timeout, which is how long the application lets its own requests take.
func NewRunner(ctx context.Context, reporter *report.Reporter, interval, timeout time.Duration) *Runner {
	return &Runner{
		Budget: Budget{interval: interval, debts: map[int32]int64{}},
		ctx:    ctx, report: reporter, interval: interval, longest: max(timeout, Deadline), tasks: map[string]*task{}, denials: denials{},
	}
}

// Busy reports whether a task is running. If so, and then is not nil, then is
// called when it ends.
func (r *Runner) Busy(name string, then func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.tasks[name]
	if t == nil || !t.running {
		return false
	}
	if then != nil {
		t.then = then
	}
	return true
}

// Go starts a task, and reports its error or panic. It does nothing if the task
// is running, or is waiting after a [Denial].
func (r *Runner) Go(name string, lookUp func(ctx context.Context) error) {
	if t, deadline := r.begin(name); t != nil {
		go func() { _ = r.run(name, t, deadline, lookUp) }() // The error has been reported.
	}
}

// Do is Go on the caller's goroutine, and also returns the error, after the task's name.
func (r *Runner) Do(name string, lookUp func(ctx context.Context) error) (ran bool, _ error) {
	t, deadline := r.begin(name)
	if t == nil {
		return false, nil
	}
	if err := r.run(name, t, deadline, lookUp); err != nil {
		return true, fmt.Errorf("%s: %w", name, err)
	}
	return true, nil
}

// begin returns nil if the task may not run now.
func (r *Runner) begin(name string) (_ *task, deadline time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.tasks[name]
	if t == nil {
		t = &task{deadline: Deadline, groups: denials{}}
		r.tasks[name] = t
	}
	if t.running || t.denied.waiting() || r.ctx.Err() != nil {
		return nil, 0
	}
	t.running = true
	return t, t.deadline
}

func (r *Runner) run(name string, t *task, deadline time.Duration, lookUp func(ctx context.Context) error) error {
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.WithValue(r.ctx, runnerKey{}, r), deadline)
	defer cancel()
	overrun := time.AfterFunc(deadline+Deadline, func() { r.report.Error(name, errIgnoresDeadline) })
	err := report.Guard(func() error { return lookUp(ctx) })
	overrun.Stop()

	r.mu.Lock()
	then, news := t.then, r.judge(t, err)
	t.running, t.then = false, nil
	if took := time.Since(began); err == nil || took >= deadline {
		t.deadline = min(max(2*took, Deadline), r.longest)
	}
	r.mu.Unlock()

	if then != nil {
		then()
	}
	if news && r.ctx.Err() == nil {
		r.report.Error(name, err)
	}
	return err
}

// judge takes the result of a task, and reports whether it is worth telling. The caller holds the lock.
func (r *Runner) judge(t *task, err error) (news bool) {
	if err == nil {
		t.failures, t.denied = 0, backoff{}
		return false
	}
	t.failures++
	if denial, denied := errors.AsType[*Denial](err); denied {
		switch {
		case len(denial.Groups) > 0:
			return t.groups.add(denial.Groups, denial.Right, r.interval)
		case len(denial.Topics) > 0:
			return r.denials.add(denial.Topics, denial.Right, r.interval)
		default:
			return t.denied.fail(r.interval)
		}
	}
	_, routine := errors.AsType[routineError](err)
	_, quiet := errors.AsType[quietError](err)
	return !quiet && (!routine || t.failures >= routineFailures)
}

// DeniedTopics returns the topics to leave out of requests that need right, for now.
func (r *Runner) DeniedTopics(right Right) map[string]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.denials.waiting(right)
}

// DeniedGroups returns the groups to leave out of a task, for now.
func (r *Runner) DeniedGroups(name string) map[string]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.tasks[name]; t != nil {
		return t.groups.waiting(Describe)
	}
	return nil
}

// Resumed notes that the application gets records again after a time with none.
// If it could not log in either, then that is over.
func (r *Runner) Resumed() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resumedAt = time.Now()
}
