package otelsarama

import (
	"math"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/stack"
)

// feed is what a claim and a partition consumer have in common.
type feed interface {
	Messages() <-chan *sarama.ConsumerMessage
	HighWaterMarkOffset() int64
}

// stream follows the messages of one claim or partition consumer. The ones
// handed to the application are those offered, less those still in the channel.
type stream struct {
	fetch.TopicPartition
	reader stack.Caller // of a partition consumer's Messages

	mu      sync.Mutex
	feed    feed                           // nil until the application has the channel
	buffer  <-chan *sarama.ConsumerMessage // the application's channel
	relayed bool                           // A relay notes a message after it has sent it, and the interceptor before.
	origin  fetch.Offset
	initial bool // origin is an end of the log, for want of a commit in range
	ended   bool
	offered int
	ring    []offer // the latest offers, by their number; it grows with the channel's length
	held    bool    // a relay has a message that is not yet among the offers
	blocked bool    // the latest offer met a full channel
	first   int64   // the offset of the first offer
	sent    int     // the offers that have had time to enter the channel
	taken   int     // the messages that had been handed over at the latest offer

	counted      int // the messages that are in the totals
	countedBytes int64
}

// offer is what is kept of a message.
type offer struct {
	offset int64
	millis int64 // its timestamp
	bytes  int64 // its size, and once in the ring, that of all before it too
}

func offerOf(m *sarama.ConsumerMessage) offer {
	return offer{m.Offset, m.Timestamp.UnixMilli(), int64(payloadSize(m.Key, m.Value, m.Headers))}
}

func payloadSize(key, value []byte, headers []*sarama.RecordHeader) int {
	bytes := len(key) + len(value)
	for _, header := range headers {
		bytes += len(header.Key) + len(header.Value)
	}
	return bytes
}

func (s *stream) at(n int) *offer { return &s.ring[n&(len(s.ring)-1)] }

// offer notes a message, unless the stream has ended.
func (s *stream) offer(message *sarama.ConsumerMessage) bool {
	return s.note(offerOf(message))
}

func (s *stream) note(o offer) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return false
	}
	s.held = false
	// Sarama offers a message again after waiting too long to send it.
	if s.offered == 0 {
		s.first = o.offset
	} else if last := s.at(s.offered - 1); last.offset == o.offset {
		return true
	} else {
		o.bytes += last.bytes
	}
	waiting := len(s.buffer)
	if s.feed == nil {
		waiting = s.offered
	}
	if waiting+2 > len(s.ring) {
		grown := make([]offer, max(2*len(s.ring), 4))
		for n := max(s.offered-len(s.ring), 0); n < s.offered; n++ {
			grown[n&(len(grown)-1)] = *s.at(n)
		}
		s.ring = grown
	}
	*s.at(s.offered), s.taken = o, max(s.offered-waiting, 0)
	s.offered++
	if s.relayed {
		s.sent = s.offered
	} else {
		s.blocked = s.buffer != nil && waiting == cap(s.buffer)
	}
	return true
}

// attach returns the channel that the application is to read: the feed's own
// if its messages are intercepted, or else a relay that runs until stop.
func (s *stream) attach(from feed, origin fetch.Offset, initial, intercepted bool, stop <-chan struct{}) <-chan *sarama.ConsumerMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.feed, s.origin, s.initial = from, origin, initial
	if intercepted {
		s.buffer = from.Messages()
		s.blocked = s.offered > cap(s.buffer)
		return s.buffer
	}
	relayed := make(chan *sarama.ConsumerMessage, relayRoom(cap(from.Messages())))
	s.buffer, s.relayed = relayed, true
	go s.relay(from.Messages(), relayed, stop)
	return relayed
}

// delivered returns how many messages the application has taken. The caller holds the lock.
//
// The latest offer counts as waiting until it has had time to be sent, and if
// it met a full channel, for as long as the channel is full. That is one too few
// if it is the last of the log and the application has taken exactly one since.
func (s *stream) delivered() int {
	if s.feed == nil {
		return 0
	}
	waiting := len(s.buffer)
	if s.sent < s.offered || s.blocked && waiting == cap(s.buffer) {
		waiting++
	}
	return max(s.offered-waiting, s.taken)
}

// unsent returns the number of offers, and whether the latest may be on its way to the channel.
func (s *stream) unsent() (offered int, _ bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offered, s.sent < s.offered
}

func (s *stream) markSent(offered int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = max(s.sent, offered)
}

// claim describes the stream, with commits for the offset that sarama may have given up.
// It also counts, so that the position and the count are of the same moment.
func (s *stream) claim(showsEnd bool, commits *commits) (fetch.Claim, fetch.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	claim := fetch.Claim{TopicPartition: s.TopicPartition, Origin: s.origin, InDoubt: s.ended}
	if s.feed == nil || s.ended {
		return claim, fetch.Progress{}
	}
	first := int64(math.MaxInt64)
	if s.offered > 0 || s.held {
		first = s.first
	}
	n := s.delivered()
	claim.First, claim.Position = fetch.At(first), fetch.At(first)
	if n > 0 {
		claim.Position, claim.Timestamp = fetch.At(s.at(n-1).offset+1), time.UnixMilli(s.at(n-1).millis)
	}
	claim.Drained = n == s.offered && !s.held && len(s.feed.Messages()) == 0
	if showsEnd {
		claim.End = fetch.At(s.feed.HighWaterMarkOffset())
	}
	if pausable, ok := s.feed.(sarama.PartitionConsumer); ok {
		claim.Paused = pausable.IsPaused()
	}
	if s.initial {
		if end, atEnd := s.origin.Value(); atEnd {
			first = min(first, end) // A fetch may have raised the high watermark before we read it.
			claim.Origin = fetch.At(first)
		}
		claim.Committed = commits.before(s.TopicPartition, first)
	}
	commits.describe(&claim, s.initial)
	return claim, s.countUpTo(n)
}

// last counts, and gives the position unless the application has taken no message.
func (s *stream) last() fetch.Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.delivered()
	if n == 0 || s.ended {
		return fetch.Progress{}
	}
	progress := s.countUpTo(n)
	progress.Position = fetch.At(s.at(n-1).offset + 1)
	return progress
}

// countUpTo returns what the application has taken since the last count. The caller holds the lock.
func (s *stream) countUpTo(delivered int) fetch.Progress {
	progress := fetch.Progress{TopicPartition: s.TopicPartition}
	if delivered > s.counted {
		bytes := s.at(delivered - 1).bytes
		progress.Records, progress.Bytes = delivered-s.counted, int(bytes-s.countedBytes)
		s.counted, s.countedBytes = delivered, bytes
	}
	return progress
}

func (s *stream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended, s.ring = true, nil
}

func (s *stream) hasEnded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}

// drained reports whether an ended claim's channel is closed, so that a
// message of its partition is from a new claim. Sarama discards what is left
// in that channel, so it does no harm to receive from it.
func (s *stream) drained() bool {
	for {
		select {
		case _, open := <-s.buffer:
			if !open {
				return true
			}
		default:
			return false
		}
	}
}
