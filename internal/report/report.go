// Package report hands background errors to [otel.Handle] without flooding it.
package report

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
)

const (
	prefix = "kafka-otel: "

	quietPeriod = time.Minute
	// maxCauses bounds memory and noise when every error has new text.
	maxCauses = 32
)

// Reporter reports each cause at most once a minute.
type Reporter struct {
	subject string

	mu       sync.Mutex
	reported map[string]time.Time
	latest   Failure
}

// New returns a Reporter whose errors name client, and its group if it has one:
// clients of different groups may have the same id.
func New(client, group string) *Reporter {
	subject := fmt.Sprintf("client %q", client)
	if group != "" {
		subject += fmt.Sprintf(" of group %q", group)
	}
	return &Reporter{subject: subject, reported: map[string]time.Time{}}
}

// Error reports that task failed with err. It runs the application's error
// handler, so the caller must hold no lock.
func (r *Reporter) Error(task string, err error) {
	r.mu.Lock()
	r.latest = Failure{fmt.Errorf("%s: %w", task, err), time.Now()}
	r.mu.Unlock()
	if r.due(task + ": " + cause(err)) {
		Background(r.subject+": "+task, err)
	}
}

// Latest returns the last error that it was given.
func (r *Reporter) Latest() Failure {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest
}

// Background reports that task failed with err, every time. For a task that can fail often, use a [Reporter].
func Background(task string, err error) {
	err = fmt.Errorf("%s%s: %w", prefix, task, err)
	Latest.Handle(err)
	otel.Handle(err)
}

func (r *Reporter) due(cause string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(r.reported, func(_ string, at time.Time) bool { return now.Sub(at) >= quietPeriod })
	if _, recent := r.reported[cause]; recent || len(r.reported) >= maxCauses {
		return false
	}
	r.reported[cause] = now
	return true
}

// cause is the innermost error's text. The outer layers hold details that
// change from one attempt to the next, such as local ports.
func cause(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return "resolve " + dns.Name
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	return err.Error()
}

// ErrPanic is in the error that [Guard] makes of a panic, and is the outcome of a call that did not return.
var ErrPanic = errors.New("panic")

// Guard calls f and returns its panic as an error, for code that we run on
// goroutines of our own, where a panic would end the process.
func Guard(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v", ErrPanic, value)
		}
	}()
	return f()
}
