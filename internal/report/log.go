package report

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// logLength is how many different errors a Log keeps.
const logLength = 32

// Latest has what every Reporter of the process has reported, for the status page.
var Latest Log

// Log is the latest errors, each text once. The zero value is empty, and any goroutine may use it.
type Log struct {
	mu      sync.Mutex
	entries []Entry // oldest first
}

// Entry is an error, and when it last came.
type Entry struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// Handle adds err. It makes a Log an [otel.ErrorHandler].
func (l *Log) Handle(err error) {
	entry := Entry{time.Now(), strings.TrimPrefix(err.Error(), prefix)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(slices.DeleteFunc(l.entries, func(old Entry) bool { return old.Text == entry.Text }), entry)
	l.entries = slices.Delete(l.entries, 0, max(len(l.entries)-logLength, 0))
}

// Since returns the errors that last came after a time, oldest first.
func (l *Log) Since(after time.Time) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(append([]Entry{}, l.entries...), func(e Entry) bool { return !e.Time.After(after) })
}
