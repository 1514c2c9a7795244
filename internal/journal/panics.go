package journal

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// panicPatience is for how long a panic waits for the logger.
const panicPatience = time.Second

// Panics writes where one tracker's handlers panic. Any goroutine may use it, and the zero value is ready.
type Panics struct {
	mu            sync.Mutex
	until         time.Time // of the present minute
	used, leftOut int
	blocked       bool // the logger has yet to take a line that has had its time
}

// Write is for the deferred function of a handler that has not returned, and that had some records from at onwards. It never
// recovers, so the panic goes on as it was, and its value, which may quote the record, is not written.
func (p *Panics) Write(ctx context.Context, logger *slog.Logger, who verdict.Name, at verdict.Place, records int) {
	found, panicking := stack.Panicking()
	if !panicking {
		return
	}
	leftOut, allowed := p.take()
	if !allowed {
		return
	}
	message := fmt.Sprintf("%s%s: the handler has panicked", prefix, cmp.Or(at.String(), "a record"))
	if records > 1 {
		message += fmt.Sprintf(", in a batch of %d records that begins here", records)
	}
	r := slog.NewRecord(time.Now(), slog.LevelError, message, 0)
	r.AddAttrs(slog.String("problem", "panic"))
	addPlace(&r, who, at)
	if leftOut > 0 {
		r.AddAttrs(slog.Int("more", leftOut))
	}
	addText(&r, "line", found.Line)
	addText(&r, "stack", found.Text)
	p.writeInTime(ctx, line{cmp.Or(logger, slog.Default()), r})
}

// take rations the lines, for a program that recovers from a panic at every record.
func (p *Panics) take() (leftOut int, allowed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); !now.Before(p.until) {
		p.until, p.used = now.Add(time.Minute), 0
	}
	if p.used == linesOfAKind || p.blocked {
		p.leftOut++
		return 0, false
	}
	leftOut, p.leftOut, p.used = p.leftOut, 0, p.used+1
	return leftOut, true
}

// writeInTime keeps a logger that blocks from turning a crash into a hang.
func (p *Panics) writeInTime(ctx context.Context, l line) {
	done := make(chan struct{})
	go func() {
		l.write(ctx)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.blocked = false
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(panicPatience):
		p.mu.Lock()
		defer p.mu.Unlock()
		select {
		case <-done:
		default:
			p.blocked = true
		}
	}
}
