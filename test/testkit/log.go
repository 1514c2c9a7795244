package testkit

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Line is a log record's attributes as text, with its message as "msg" and its level as "level".
type Line map[string]string

// Only returns those of some keys that l has.
func (l Line) Only(keys ...string) Line {
	kept := maps.Clone(l)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !slices.Contains(keys, key) })
	return kept
}

// Log keeps what is written to it. Any goroutine may use it, and the zero value is empty.
type Log struct {
	// Before, if set, is called before each line is kept.
	Before func()

	mu    sync.Mutex
	lines []Line
}

// Option makes a wrapper write to l.
func (l *Log) Option() otelkafka.Option { return otelkafka.WithLogger(slog.New(logHandler{Log: l})) }

// Lines returns those so far that have every attribute of some pairs of key and value.
func (l *Log) Lines(pairs ...string) []Line {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.lines), func(line Line) bool {
		for pair := range slices.Chunk(pairs, 2) {
			if line[pair[0]] != pair[1] {
				return true
			}
		}
		return false
	})
}

// Await waits for the first such line.
func (l *Log) Await(t testing.TB, pairs ...string) Line {
	t.Helper()
	Eventually(t, func(t *assert.CollectT) {
		require.NotEmpty(t, l.Lines(pairs...), "a line with %q among %q", pairs, l.Lines())
	})
	return l.Lines(pairs...)[0]
}

// logHandler lacks the two methods that add attributes, which the product has no use for.
type logHandler struct {
	slog.Handler
	*Log
}

func (logHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	if h.Before != nil {
		h.Before()
	}
	line := Line{"msg": r.Message, "level": r.Level.String()}
	for attr := range r.Attrs {
		line[attr.Key] = attr.Value.String()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lines = append(h.lines, line)
	return nil
}
