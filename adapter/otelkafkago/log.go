package otelkafkago

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
	lineSynced          = "sync group finished for group, %v"
	lineFetching        = "initializing kafka reader for partition %d of %s starting at offset %d"
	lineJoinFailed      = "Failed to join group %s: %v"
	lineSyncFailed      = "Failed to sync group %s: %v"
	lineSeeking         = "the kafka reader for partition %d of %s is seeking to offset %d"
	lineCommitted       = "committed offsets for group %s: \n%s"
	lineError           = "%v" // of a periodic commit, or between generations, of a join
	lineOffsetAsked     = "looking up offset of kafka reader for partition %d of %s: %s"
)

var errCommitLogged = errors.New("the Reader has logged that a commit failed")

// loggedError returns the error of a lineError.
func loggedError(args []any) error {
	for _, arg := range args {
		if err, ok := arg.(error); ok {
			return err
		}
	}
	return errCommitLogged
}

var errWording = errors.New("this version of kafka-go logs its assignment in a way that is not recognised, so lag and lead are absent")

// logWatcher reads a Reader's log on its way to the application's logger.
type logWatcher struct {
	instruments  *consumer.Instruments
	commits      commitWatcher
	commitsLater bool // the Reader has a CommitInterval

	assigned           atomic.Bool // origins is a generation's
	expectSubscription sync.Once
	ownAsks            atomic.Int32 // calls of Offset that are ours

	mu         sync.Mutex
	origins    consumer.Offsets
	open       int  // subscriptions less ends
	subscribed bool // at any time so far
	broken     bool

	// The Reader starts to fetch just before it logs its subscription. early
	// has the partitions that were read in between. Before that it is nil, since what is
	// handed over is left from the last generation and will be read again.
	early map[fetch.TopicPartition]bool

	// starts has the first offset that each partition was sought to since the
	// last sync or seek. It is what the Reader has found the log's end to be.
	starts consumer.Offsets
}

func newLogWatcher() *logWatcher {
	return &logWatcher{commits: commitWatcher{all: map[fetch.TopicPartition]*marks{}}, starts: consumer.Offsets{}}
}

func (w *logWatcher) listenTo(cfg kafka.ReaderConfig) kafka.ReaderConfig {
	cfg.Logger = w.before(cfg.Logger)
	if cfg.ErrorLogger != nil { // Without one, errors go to Logger.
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
		w.instruments.Rebalance.RebalanceBegan() // The first join can fail before lineJoining.
		w.instruments.Rebalance.RebalanceFailed()
	case lineSynced:
		w.forgetEarly()
		w.forgetStarts()
		w.commits.newGeneration()
	case lineError:
		if w.commitsLater && w.assigned.Load() {
			w.instruments.Rebalance.CommitEnded(loggedError(args))
		}
	case lineSeeking:
		w.noteStart(args)
	case lineCommitted:
		if w.commitsLater { // Otherwise only the caller hears of a failure, and that may not be us.
			w.instruments.Rebalance.CommitEnded(nil)
		}
		if len(args) == 2 {
			report, _ := args[1].(string)
			w.commits.read(report)
		}
	case lineFetching:
		w.mu.Lock()
		if w.early == nil {
			w.early = map[fetch.TopicPartition]bool{}
		}
		w.mu.Unlock()
	case lineSubscribed:
		w.instruments.Rebalance.RebalanceEnded(context.Background())
		origins, ok := parseAssignment(args)
		w.commits.subscribed(origins)
		w.change(1, origins, ok)
		if !w.assigned.Load() {
			w.instruments.Rebalance.RebalanceBegan() // The generation has ended already.
		}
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
	w.origins, w.subscribed = nil, w.subscribed || generations > 0
	w.open += generations
	if w.open == 1 {
		w.origins = origins
	} else {
		ended = slices.AppendSeq(ended, maps.Keys(w.early))
	}
	w.early = nil
	w.broken = w.broken || !understood || w.open > 1 || w.open < -1
	w.assigned.Store(w.open == 1 && !w.broken)
	broken := w.broken
	w.mu.Unlock()

	w.instruments.Fetch.Revoked(ended...)
	w.instruments.Fetch.Refresh()
	if broken {
		w.instruments.Report.Error("follow the assignment", errWording)
	}
}

// noteStart reads a partition, a topic and an offset of a type that kafka-go does not export.
func (w *logWatcher) noteStart(args []any) {
	if len(args) != 3 || !reflect.ValueOf(args[2]).CanInt() {
		return
	}
	partition, _ := args[0].(int)
	topic, _ := args[1].(string)
	tp := fetch.TopicPartition{Topic: topic, Partition: int32(partition)}
	w.mu.Lock()
	_, known := w.starts[tp]
	if !known {
		w.starts[tp] = fetch.At(reflect.ValueOf(args[2]).Int())
	}
	w.mu.Unlock()
	if !known {
		w.instruments.Fetch.Refresh()
	}
}

func (w *logWatcher) startOf(tp fetch.TopicPartition) fetch.Offset {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.starts[tp]
}

// forgetEarly drops what was read since a fetcher of the last generation logged too late.
func (w *logWatcher) forgetEarly() {
	w.mu.Lock()
	leftOver := slices.Collect(maps.Keys(w.early))
	w.early = nil
	w.mu.Unlock()
	w.instruments.Fetch.Revoked(leftOver...)
}

func (w *logWatcher) forgetStarts() {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.starts)
}

// delivered reports whether a position belongs to the logged assignment, or to one whose line it has overtaken.
func (w *logWatcher) delivered(tp fetch.TopicPartition, position int64) bool {
	w.commits.delivered(tp, position)
	if w.assigned.Load() {
		return true
	}
	w.mu.Lock()
	assigned, unexplained := w.assigned.Load(), !w.subscribed
	if !assigned && w.early != nil {
		assigned, w.early[tp] = true, true
	}
	w.mu.Unlock()
	if unexplained {
		w.expectSubscription.Do(func() { time.AfterFunc(time.Second, w.checkSubscribed) })
	}
	return assigned
}

// checkSubscribed reports messages that no line has explained.
func (w *logWatcher) checkSubscribed() {
	w.mu.Lock()
	subscribed := w.subscribed
	w.mu.Unlock()
	if !subscribed {
		w.instruments.Report.Error("follow the assignment", errWording)
	}
}

func (w *logWatcher) claims(claims []fetch.Claim) (_ []fetch.Claim, complete bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.broken {
		return claims, false
	}
	unseenReads := false
	for tp, origin := range w.origins {
		if origin == fetch.Latest() {
			origin = w.starts[tp] // It is the high watermark, also under ReadCommitted.
		}
		claim := fetch.Claim{TopicPartition: tp, Origin: origin, Reset: fetch.Earliest()}
		w.commits.describe(&claim)
		claims, unseenReads = append(claims, claim), unseenReads || claim.InDoubt
	}
	// These claims show nothing yet. They keep the first poll, which is a loss if it is far from the origin.
	for tp := range w.early {
		claims = append(claims, fetch.Claim{TopicPartition: tp, Reset: fetch.Earliest(), InDoubt: true})
	}
	if unseenReads {
		go w.instruments.Report.Error("follow positions", errUnseenReads) // The handler is application code.
	}
	return claims, w.subscribed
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
