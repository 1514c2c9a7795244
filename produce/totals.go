package produce

import (
	"sync"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// totals are those of one identity. A Tracker shares them with the closed ones that it
// has replaced, since some clients give their last outcomes after their own Close.
type totals struct {
	warning warning

	// mu guards the rest, and the state of each Tracker that shares them.
	// It is never held during a call to the SDK.
	mu           sync.Mutex
	owner        *Tracker // the newest
	passedOn     bool
	topics       instrument.Topics[topic]
	transactions transactions
}

// topic is the totals of one topic.
type topic struct {
	name                string
	sent, failed, bytes int64
	tags                []metric.ObserveOption

	// acknowledged says that some record has asked for an acknowledgement. Without, a refusal goes unseen.
	acknowledged bool

	inherited struct{ sent, failed int64 } // These are of earlier Trackers, so the verdict on this one leaves them out.

	failure report.Failure // of the latest send that failed
}

type transactions struct {
	seen               bool
	committed, aborted int64
	aborts             verdict.Tries // since the last commit
}

func newTotals(owner *Tracker) *totals {
	set := owner.set
	return &totals{warning: warning{logged: make(chan struct{})}, owner: owner, topics: instrument.NewTopics(set, func(name string) topic {
		return topic{name: name, tags: instrument.Observing(set.Config.ClientTags(semconv.Topic(name)))}
	})}
}

// inherit goes on from the totals of a Tracker that has closed. No one else uses t yet.
func (t *Tracker) inherit(closed *Tracker) {
	closed.mu.Lock()
	defer closed.mu.Unlock()
	topics := t.topics // They expire by t's window, and keep no hold on the closed Tracker.
	for name, old := range closed.topics.All() {
		own := topics.Use(name)
		*own = *old
		own.inherited.sent, own.inherited.failed = own.sent, own.failed
	}
	t.totals = closed.totals
	t.owner, t.passedOn, t.topics = t, true, topics
}
