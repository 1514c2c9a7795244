package testkit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/otel"
)

// panicText is how a recovered panic reads in an error.
const panicText = "panic"

// Errors is the background errors that a test has said it may cause.
type Errors struct {
	parts []string
	texts []string // guarded by background's lock
}

// background is every error that reaches [otel.Handle] in this process. The
// product recovers its own panics and reports them there too, so a run that
// ignored these would pass with every collection ending in one.
var background struct {
	sync.Mutex
	expected   []*Errors
	unexpected []string
}

func handleErrors() { otel.SetErrorHandler(otel.ErrorHandlerFunc(handle)) }

func handle(err error) {
	background.Lock()
	defer background.Unlock()
	text := err.Error()
	// A provider that shuts down cancels its export in progress, and the SDK reports that.
	expected := strings.Contains(text, context.Canceled.Error()) && !strings.Contains(text, "kafka-otel: ")
	for _, e := range background.expected {
		if e.covers(text) {
			e.texts, expected = append(e.texts, text), true
		}
	}
	if !expected {
		background.unexpected = append(background.unexpected, text)
	}
}

// covers never takes a panic for one of the errors that a fault causes.
func (e *Errors) covers(text string) bool {
	wantsPanic := strings.Contains(strings.Join(e.parts, " "), panicText)
	return containsAll(text, e.parts) && (wantsPanic || !strings.Contains(text, panicText))
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// AllowErrors is like [ExpectErrors], for the rest of the run. It is for errors
// that may come after their test, so one of parts must be that test's alone.
func AllowErrors(parts ...string) *Errors {
	background.Lock()
	defer background.Unlock()
	e := &Errors{parts: parts}
	background.expected = append(background.expected, e)
	return e
}

// ExpectErrors collects the background errors that contain every one of parts,
// until the test ends. Any error that no test expects fails the run, and so
// does a panic unless one of parts says "panic".
func ExpectErrors(t testing.TB, parts ...string) *Errors {
	e := AllowErrors(parts...)
	t.Cleanup(func() {
		background.Lock()
		defer background.Unlock()
		background.expected = slices.DeleteFunc(background.expected, func(other *Errors) bool { return other == e })
	})
	return e
}

// Containing returns the errors so far that also contain every one of parts.
func (e *Errors) Containing(parts ...string) []string {
	background.Lock()
	defer background.Unlock()
	return slices.DeleteFunc(slices.Clone(e.texts), func(text string) bool { return !containsAll(text, parts) })
}

// takeUnexpected returns the errors that no test has expected, and forgets them.
func takeUnexpected() error {
	background.Lock()
	defer background.Unlock()
	var all []error
	for _, text := range background.unexpected {
		all = append(all, fmt.Errorf("unexpected background error: %s", text))
	}
	background.unexpected = nil
	return errors.Join(all...)
}
