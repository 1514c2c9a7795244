package grouplag

import (
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

type topic struct {
	name       string
	id         [16]byte
	partitions int // 0 until the cluster has said
	readers    int
	logs       map[int32]*log
	settings   lookup.TopicSettings
	input      capacity.Meter

	describedAt time.Duration // when the last request began that found it
	missing     bool          // it has been deleted, or was never made

	// doubtedAt is when answers began to say that it, or some of its partitions, do not exist.
	doubtedAt partition.Optional[time.Duration]

	hidden  bool // for want of the right Describe
	granted bool // its commits have come back, so it is asked about without waiting for an earlier denial to run out
}

// log is a partition. It is looked up once, however many groups read it.
type log struct {
	TopicPartition
	state      partition.Watched
	leader     int32 // or noBroker
	lastLeader int32 // whose silence it is, while there is none
	peekedAt   time.Duration
	measured   capacity.Cursor // its end, for its topic's input
}

// topicNames returns the topics that keep accepts, in order.
func (c *cluster) topicNames(keep func(t *topic) bool) (names []string) {
	for name, t := range c.topics {
		if keep(t) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// mayHave reports whether a partition exists, as far as the cluster has said. A commit can outlive its partition.
func (t *topic) mayHave(number int32) bool {
	return !t.missing && (t.partitions == 0 || int(number) < t.partitions)
}

// allowed takes the topics that have been denied lately.
func (t *topic) allowed(denied map[string]bool) bool { return t.granted || !denied[t.name] }

// lacksLeaders reports whether a topic has come since the last metadata, or a partition of it.
func (t *topic) lacksLeaders() bool {
	if t.missing || t.doubtedAt.OK {
		return false
	}
	for _, l := range t.logs {
		if l.lastLeader == noBroker {
			return true
		}
	}
	return t.partitions == 0
}

func (c *cluster) logOf(t *topic, number int32, now time.Duration) *log {
	l := t.logs[number]
	if l == nil {
		l = &log{TopicPartition: TopicPartition{t.name, number}, state: partition.NewWatched(&c.settings, now), leader: noBroker, lastLeader: noBroker}
		l.state.Configured(t.settings.Config)
		t.logs[number] = l
	}
	return l
}

// applyTopic takes one broker's word that a topic has grown or was made again. That it has gone or
// shrunk takes more, since a broker that has just started, or is cut off, says so too.
func (c *cluster) applyTopic(t *topic, found Topic, askedAt, now time.Duration) {
	hasID, hadID := found.ID != [16]byte{} && !found.Missing, t.id != [16]byte{}
	remade := hasID && hadID && found.ID != t.id
	shrunk := found.Missing && !t.missing || len(found.Leaders) < t.partitions
	t.hidden = false
	if shrunk && !remade && !t.doubt(now, c.settings.Refresh) {
		return
	}
	// Only an id can tell that a topic which comes back is the same.
	if remade || !found.Missing && (shrunk || t.missing) && (!hasID || !hadID) {
		t.forget()
	}
	if hasID {
		t.id = found.ID
	}
	t.missing, t.partitions, t.describedAt, t.doubtedAt = found.Missing, len(found.Leaders), askedAt, partition.Optional[time.Duration]{}
	c.applyLeaders(t, found.Leaders, now)
}

// forget drops what was learnt of an earlier topic of the same name.
func (t *topic) forget() {
	t.settings = lookup.TopicSettings{}
	t.input.Restart()
	for _, l := range t.logs {
		if t.missing {
			l.state.Restart()
		} else {
			l.state.Forget()
		}
	}
}

func (c *cluster) applyLeaders(t *topic, leaders map[int32]int32, now time.Duration) {
	for number, l := range t.logs {
		l.leader = noBroker
		if !t.mayHave(number) && !l.state.HasCommits() {
			delete(t.logs, number)
		}
	}
	for number, leader := range leaders {
		if leader >= 0 && t.mayHave(number) {
			l := c.logOf(t, number, now)
			l.leader, l.lastLeader = leader, leader
		}
	}
}

// doubt takes an answer that lacks the topic or its last partitions. It is believed
// when that of a later round says so too, and their leader has not answered meanwhile.
func (t *topic) doubt(now, refresh time.Duration) (believed bool) {
	last := t.logs[int32(t.partitions)-1]
	if !t.doubtedAt.OK || last != nil && last.state.End().Known() && now-last.state.Age(now) >= t.doubtedAt.Value {
		t.doubtedAt = partition.Optional[time.Duration]{Value: now, OK: true}
	}
	return now-t.doubtedAt.Value >= refresh/2
}

// hide takes the topics that may not be described.
func (c *cluster) hide(names []string) {
	for _, name := range names {
		if t := c.topics[name]; t != nil {
			t.hidden, t.granted = true, false
		}
	}
}
