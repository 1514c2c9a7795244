// Package journal keeps the evidence of each problem, from the verdict that first has it to the first
// that does not, and writes it to the application's log.
//
// Only for a problem does it ask the trackers for [Leads]: their latest error, and how to recognise the blocked goroutine.
//
// A decision only hands its verdict over. One goroutine then gathers the evidence and another writes
// the lines, each only while it has work. So a logger that blocks costs no verdict and no evidence.
package journal

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

const (
	// The latest problems that have ended are kept, for a while.
	mostEnded = 20
	endedLife = time.Hour

	// logPatience is for how long the health check waits for a logger. The application may be stuck in that very logger.
	logPatience = 10 * time.Second
)

// Leads are what a client's trackers can add to one of its problems.
type Leads struct {
	Logger  *slog.Logger // nil for the default
	Cluster advice.Cluster

	Clue    stack.Clue
	Failure report.Failure

	// OneRecord says that the problem's record is handled alone, with no earlier one in process. Only then is it safe to skip.
	OneRecord bool
}

// Ask gets the leads as they are now. It may take the trackers' locks.
type Ask func(s *verdict.Subject, p *verdict.Problem) Leads

// Entry is a problem with its evidence. Its texts are printable.
type Entry struct {
	Subject *verdict.Subject
	*verdict.Problem

	// Began stays the same for as long as the problem is at one place, which its Since may not. Ended is zero until it has.
	Began, Ended time.Time

	Error   string
	ErrorAt time.Time

	Stack   stack.Found
	StackAt time.Time

	cluster   advice.Cluster
	oneRecord bool
}

// Skip returns the command that skips the problem's record, if that may help.
func (e *Entry) Skip() string {
	if !e.oneRecord && !e.Subject.Watched || !e.Ended.IsZero() {
		return ""
	}
	return advice.Skip(e.Subject, e.Problem, e.cluster)
}

// Journal follows the verdicts of one judge. Any goroutine may use it.
type Journal struct {
	keeper keeper // Only the goroutine that gathers uses it.
	writer writer

	mu        sync.Mutex
	waiting   *job // the next for that goroutine
	last      *job // nil while nothing has been wrong
	gathering bool
	open      map[verdict.Key]*Entry // A change replaces the map and its entries.
	ended     []Entry                // newest first

	// restartSince is since when the verdicts have asked for a restart, and restartWritten says that the log has the reason.
	restartSince   time.Time
	restartWritten bool
}

// job is a verdict on its way to the log. One that has to wait gives way to the next.
type job struct {
	verdict *verdict.Verdict
	ask     Ask

	gathered chan struct{}
	written  <-chan struct{} // set before gathered is closed
}

// New returns an empty Journal. One for a second opinion writes only the problems that fail the health check.
func New(secondOpinion bool) *Journal {
	return &Journal{keeper: keeper{onlyRestarts: secondOpinion}}
}

// Take hands a verdict over, and returns at once. While nothing is wrong it starts no goroutine.
func (j *Journal) Take(v *verdict.Verdict, ask Ask) {
	wrong := slices.ContainsFunc(v.Subjects, func(s verdict.Subject) bool { return len(s.Problems) > 0 })
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case !wrong || !v.Restarts():
		j.restartSince, j.restartWritten = time.Time{}, false
	case j.restartSince.IsZero():
		j.restartSince = v.Time
	}
	if !wrong && !j.gathering && j.keeper.idle() {
		return
	}
	if j.waiting == nil {
		j.waiting = &job{gathered: make(chan struct{})}
		j.last = j.waiting
	}
	j.waiting.verdict, j.waiting.ask = v, ask
	if !j.gathering {
		j.gathering = true
		go j.gather()
	}
}

func (j *Journal) gather() {
	for next := j.nextJob(); next != nil; next = j.nextJob() {
		var result pass
		if err := report.Guard(func() error { result = j.keeper.follow(next.verdict, next.ask); return nil }); err != nil {
			go report.Background("gather the evidence of a problem", err)
		}
		j.mu.Lock()
		j.open, j.ended = result.open, slices.Concat(result.ended, j.ended)
		j.ended = j.ended[:min(len(j.ended), mostEnded)]
		j.mu.Unlock()
		next.written = j.writer.add(result.lines)
		close(next.gathered)
	}
}

func (j *Journal) nextJob() (next *job) {
	j.mu.Lock()
	defer j.mu.Unlock()
	next, j.waiting = j.waiting, nil
	j.gathering = next != nil
	return next
}

// wait reports whether the latest verdict has its evidence in time, and if written is set, whether its lines are in the log too.
func (j *Journal) wait(timeout time.Duration, written bool) bool {
	j.mu.Lock()
	last := j.last
	j.mu.Unlock()
	if last == nil {
		return true
	}
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	closes := func(done <-chan struct{}) bool {
		select {
		case <-done:
			return true
		case <-timer.C:
			return false
		}
	}
	return closes(last.gathered) && (!written || closes(last.written))
}

// Flush waits for the lines so far to be written.
func (j *Journal) Flush(timeout time.Duration) { j.wait(timeout, true) }

// MayRestart reports whether the log has the reason for the restart that the latest verdict asks for, or has had its time.
func (j *Journal) MayRestart(timeout time.Duration) bool {
	j.mu.Lock()
	since, written := j.restartSince, j.restartWritten
	j.mu.Unlock()
	if since.IsZero() || written || time.Since(since) >= logPatience {
		return !since.IsZero()
	}
	written = j.wait(timeout, true)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.restartSince.Equal(since) {
		j.restartWritten = j.restartWritten || written
	}
	return j.restartWritten
}

// Entries returns the problems of v with their evidence, for which it waits briefly, and those that have ended lately.
func (j *Journal) Entries(v *verdict.Verdict, timeout time.Duration) (open, ended []Entry) {
	j.wait(timeout, false)
	j.mu.Lock()
	known, ended := j.open, slices.Clone(j.ended)
	j.mu.Unlock()
	for s, p := range v.Problems() {
		e := Entry{Began: p.Since}
		if old := known[p.Key(s)]; old != nil && !moved(old.Problem, p) {
			e = *old
		}
		e.Subject, e.Problem = s, p
		open = append(open, e)
	}
	return open, slices.DeleteFunc(ended, func(e Entry) bool { return v.Time.Sub(e.Ended) > endedLife })
}
