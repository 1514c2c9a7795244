package fetch

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/partition"
	"github.com/kafkaotel/kafka-otel/internal/window"
)

// ownedPartition is one assignment of a partition, guarded by the consumer's lock.
type ownedPartition struct {
	// state is changed only through its events, and the caller carries out their effects.
	state   partition.State
	restore *partition.Restore // nil unless it is a changelog's
	queue   *partition.Queue   // nil until records have waited for a commit; only decisions use it

	// firstTimestamp is that of the first record that was handed over.
	firstTimestamp partition.Timestamp

	// The assignment sets these.
	TopicPartition
	topic *topic
	tags  []metric.ObserveOption
	index int // in assignment.all, or -1 once revoked

	// Claims set these.
	claimed uint64 // the number of the last sync that listed it
	inDoubt bool

	// The application's calls set these.
	paused  bool   // by Tracker.Paused
	touched uint64 // the serial of the last one

	samples
	schedule
}

// samples are the windows of lag and lead.
type samples struct{ lag, lead window.Stat[int64] }

// schedule is the refresher's part of a partition. Only due is also set by others.
type schedule struct {
	due        bool // wants a look-up that has not begun
	unanswered bool // has had no answer in this refresh
	located    bool // its topic has been asked about
	hasLeader  bool
	leader     int32
	peekedAt   time.Duration
}

// sample adds the present lag and lead to their windows. Above 1, samples adds those at the offsets before the position too.
func (p *ownedPartition) sample(samples int64, now, width time.Duration) {
	lag, lead := p.state.LagAndLead(now)
	if lag.OK {
		p.lag.RecordEvenly(lag.Value, lag.Value+samples-1, samples, now, width)
	}
	if lead.OK {
		p.lead.RecordEvenly(lead.Value-samples+1, lead.Value, samples, now, width)
	}
}

// followRestore comes after each event that may have moved the position or the log's end.
func (p *ownedPartition) followRestore(now time.Duration) {
	if p.restore != nil {
		p.topic.restored += p.restore.Follow(&p.state, now)
	}
}

func (p *ownedPartition) revoked() bool { return p.index < 0 }
