package journal

import (
	"context"
	"sync"

	"github.com/kafkaotel/kafka-otel/internal/report"
)

// mostQueued bounds the lines that wait for a logger that blocks. Later ones are dropped.
const mostQueued = 256

// writer calls the application's loggers in order, on a goroutine that lasts while there are lines.
type writer struct {
	mu     sync.Mutex
	queued int
	last   chan struct{} // closed when all lines so far are written, and nil before the first
}

// add returns a channel that is closed once lines, and all before them, are written.
func (w *writer) add(lines []line) <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.last == nil {
		w.last = make(chan struct{})
		close(w.last)
	}
	if len(lines) == 0 || w.queued >= mostQueued {
		return w.last
	}
	before, done := w.last, make(chan struct{})
	w.queued, w.last = w.queued+len(lines), done
	go func() {
		defer close(done)
		<-before
		for _, l := range lines {
			l.write(context.Background())
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.queued -= len(lines)
	}()
	return done
}

func (l line) write(ctx context.Context) {
	err := report.Guard(func() error {
		if handler := l.logger.Handler(); handler.Enabled(ctx, l.record.Level) {
			return handler.Handle(ctx, l.record)
		}
		return nil
	})
	if err != nil {
		report.Background("write to the log", err)
	}
}
