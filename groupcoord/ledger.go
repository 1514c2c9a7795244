package groupcoord

import (
	"slices"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// Group is a group as its coordinator knows it.
type Group struct {
	ID string

	// Protocol and State may be in any letter case. An empty Protocol is classic.
	Protocol semconv.GroupProtocol
	State    semconv.GroupState

	// Shard is the part of the groups that a coordinator loads and unloads
	// together, such as a partition of __consumer_offsets. A [Watcher] ignores it.
	Shard int32
}

// kind is a protocol with one of its states.
type kind struct {
	protocol semconv.GroupProtocol
	state    semconv.GroupState
}

var protocols = []semconv.GroupProtocol{
	semconv.ProtocolClassic, semconv.ProtocolConsumer, semconv.ProtocolShare, semconv.ProtocolStreams, semconv.ProtocolUnknown,
}

// kinds lists every kind. A group is counted under its index here.
var kinds = func() (all []kind) {
	for _, protocol := range protocols {
		for _, state := range append(protocol.States(), semconv.StateUnknown) {
			all = append(all, kind{protocol, state})
		}
	}
	return all
}()

func (g Group) kind() int {
	k := kind{semconv.ParseGroupProtocol(string(g.Protocol)), semconv.ParseGroupState(string(g.State))}
	if i := slices.Index(kinds, k); i >= 0 {
		return i
	}
	return slices.Index(kinds, kind{k.protocol, semconv.StateUnknown})
}

// counts is the number of groups of each of kinds.
type counts []int64

func newCounts() counts { return make(counts, len(kinds)) }

// ledger keeps counts up to date as groups change. A group is in one shard:
// the one that it was last put in. Nothing here locks.
type ledger struct {
	total   counts
	shardOf map[string]*shard
	shards  map[int32]*shard
}

type shard struct {
	counts counts
	kindOf map[string]int
}

func newLedger() ledger {
	return ledger{total: newCounts(), shardOf: map[string]*shard{}, shards: map[int32]*shard{}}
}

// put adds or changes a group, and returns the kind that it had, if any.
func (l *ledger) put(id string, shardID int32, to int) (from kind) {
	from = l.remove(id)
	s := l.shards[shardID]
	if s == nil {
		s = &shard{newCounts(), map[string]int{}}
		l.shards[shardID] = s
	}
	l.shardOf[id], s.kindOf[id] = s, to
	s.counts[to]++
	l.total[to]++
	return from
}

func (l *ledger) remove(id string) (had kind) {
	s := l.shardOf[id]
	if s == nil {
		return kind{}
	}
	k := s.kindOf[id]
	s.counts[k]--
	l.total[k]--
	delete(s.kindOf, id)
	delete(l.shardOf, id)
	return kinds[k]
}

func (l *ledger) unload(shardID int32) {
	if s := l.shards[shardID]; s != nil {
		for id := range s.kindOf {
			l.remove(id)
		}
		delete(l.shards, shardID)
	}
}
