package produce

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

const (
	unacknowledgedText = "kafka-otel: the producer asks for no acknowledgement (acks=0), so records that the broker refuses cannot be seen: " +
		"they count as sent, and no metric or alert will show their loss"

	// logPatience is how long Close waits for a logger.
	logPatience = 250 * time.Millisecond
)

// warning tells the user once that refusals cannot be seen.
type warning struct {
	given  atomic.Bool
	logged chan struct{}
}

// give logs on a goroutine of its own, since a logger may block, or write through this very producer.
func (w *warning) give(cfg *config.Config) {
	if w.given.Load() || w.given.Swap(true) {
		return
	}
	logger, client := cmp.Or(cfg.Logger, slog.Default()), words.Printable(cfg.Client())
	go func() {
		defer close(w.logged)
		if err := report.Guard(func() error { logger.Warn(unacknowledgedText, "client", client); return nil }); err != nil {
			report.Background("write to the log", err)
		}
	}()
}

// flush lets a short program have the line before it ends.
func (w *warning) flush() {
	if w.given.Load() {
		select {
		case <-w.logged:
		case <-time.After(logPatience):
		}
	}
}
