package otelkafkago

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/segmentio/kafka-go"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// A Reader shows its assignment only in its log. These are the formats of the
// lines that we read, which a test pins.
const (
	lineSubscribed      = "subscribed to topics and partitions: %+v"
	lineGenerationEnded = "stopped heartbeat for group %s\n"
	lineJoining         = "entering loop for consumer group, %v\n"
	lineNoCoordinator   = "Unable to establish connection to consumer group coordinator for group %s: %v"
	lineJoinFailed      = "Failed to join group %s: %v"
	lineSyncFailed      = "Failed to sync group %s: %v"
	lineOffsetAsked     = "looking up offset of kafka reader for partition %d of %s: %s"
)

var errWording = errors.New("this version of kafka-go logs its assignment in a way that is not recognised, so lag and lead are absent")

// logWatcher reads a Reader's log on its way to the application's logger.
type logWatcher struct {
	instruments *consumer.Instruments

	subscribed atomic.Bool  // at any time so far
	ownAsks    atomic.Int32 // calls of Offset that are ours

	mu          sync.Mutex
	origins     consumer.Offsets
	open        int // subscriptions less ends
	unexplained int // messages before any subscription
	broken      bool
}

func (w *logWatcher) listenTo(cfg kafka.ReaderConfig) kafka.ReaderConfig {
	if cfg.Logger = w.before(cfg.Logger); cfg.ErrorLogger != nil { // Without one, errors go to Logger.
		cfg.ErrorLogger = w.before(cfg.ErrorLogger)
	}
	return cfg
}

func (w *logWatcher) before(theirs kafka.Logger) kafka.Logger {
	return kafka.LoggerFunc(func(format string, args ...any) {
		if w.read(format, args) && theirs != nil {
			theirs.Printf(format, args...)
		}
	})
}

// unlogged calls a Reader's Offset without the application's logger seeing it.
func (w *logWatcher) unlogged(offset func() int64) int64 {
	w.ownAsks.Add(1)
	defer w.ownAsks.Add(-1)
	return offset()
}

// read acts on a line, and reports whether to pass it on.
func (w *logWatcher) read(format string, args []any) bool {
	switch format {
	case lineOffsetAsked:
		return w.ownAsks.Load() == 0
	case lineJoining:
		w.instruments.Rebalance.RebalanceBegan()
	case lineNoCoordinator, lineJoinFailed, lineSyncFailed:
		w.instruments.Rebalance.RebalanceFailed()
	case lineSubscribed:
		w.instruments.Rebalance.RebalanceEnded(context.Background())
		origins, ok := parseAssignment(args)
		w.change(1, origins, ok)
	case lineGenerationEnded:
		w.instruments.Rebalance.RebalanceBegan()
		w.change(-1, nil, true)
	}
	return true
}

// change replaces the assignment. Each generation logs one subscription and
// one end, from different goroutines and so in either order.
func (w *logWatcher) change(generations int, origins consumer.Offsets, understood bool) {
	w.mu.Lock()
	ended := w.origins.Partitions()
	if generations > 0 {
		w.subscribed.Store(true)
	}
	w.origins = nil
	if w.open += generations; w.open == 1 {
		w.origins = origins
	}
	w.broken = w.broken || !understood || w.open > 1 || w.open < -1
	broken := w.broken
	w.mu.Unlock()

	w.instruments.Fetch.Revoked(ended...)
	w.instruments.Fetch.Refresh()
	if broken {
		w.instruments.Report.Error("follow the assignment", errWording)
	}
}

// explainsMessages reports whether the log has shown any assignment. A message
// can just overtake the line, but not many.
func (w *logWatcher) explainsMessages() bool {
	if w.subscribed.Load() {
		return true
	}
	w.mu.Lock()
	w.unexplained++
	overdue := w.unexplained > 1
	w.mu.Unlock()
	if overdue {
		w.instruments.Report.Error("follow the assignment", errWording)
	}
	return false
}

func (w *logWatcher) claims(claims []fetch.Claim) ([]fetch.Claim, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.broken {
		return claims, false
	}
	for tp, origin := range w.origins {
		claims = append(claims, fetch.Claim{TopicPartition: tp, Origin: origin})
	}
	return claims, w.subscribed.Load()
}

// parseAssignment reads a map[struct{topic string; partition int32}]int64,
// whose key type kafka-go does not export.
func parseAssignment(args []any) (consumer.Offsets, bool) {
	if len(args) != 1 || reflect.ValueOf(args[0]).Kind() != reflect.Map {
		return nil, false
	}
	origins := consumer.Offsets{}
	for key, offset := range reflect.ValueOf(args[0]).Seq2() {
		if key.Kind() != reflect.Struct {
			return nil, false
		}
		topic, partition := key.FieldByName("topic"), key.FieldByName("partition")
		if topic.Kind() != reflect.String || !partition.CanInt() || !offset.CanInt() {
			return nil, false
		}
		origins[fetch.TopicPartition{Topic: topic.String(), Partition: int32(partition.Int())}] = consumer.Symbolic(offset.Int())
	}
	return origins, true
}
