package otelsarama

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/fetch"
)

// sendTime is ample for sarama to put a message into its channel after the interceptor.
const sendTime = time.Millisecond

// streams finds the stream of each partition, and is sarama's interceptor.
type streams struct {
	intercepted bool

	// unannounced says that a partition's messages can come before we hear of
	// it, as in a group, where fetching starts before ConsumeClaim.
	unannounced bool

	// recent saves a message the lock and the map. Sarama has a goroutine for
	// each partition, so with one slot for all, their cores would fight over it.
	recent [64]atomic.Pointer[stream]

	mu  sync.RWMutex
	all map[fetch.TopicPartition]*stream
}

// OnConsume runs for each message, just before sarama sends it on its channel.
func (ss *streams) OnConsume(message *sarama.ConsumerMessage) {
	tp := fetch.TopicPartition{Topic: message.Topic, Partition: message.Partition}
	recent := &ss.recent[uint32(tp.Partition)%uint32(len(ss.recent))]
	s := recent.Load()
	if s != nil && s.TopicPartition == tp && s.offer(message) {
		return
	}
	if s = ss.find(tp); s != nil && s.offer(message) {
		recent.Store(s)
		return
	}
	if ss.unannounced && (s == nil || s.drained()) {
		ss.open(tp).offer(message)
	}
}

// awaitSends lets the messages offered so far enter their channels. One that
// is on its way looks the same as one that the application has taken.
func (ss *streams) awaitSends() {
	unsent := map[*stream]int{}
	for _, s := range ss.list() {
		if offered, unsure := s.unsent(); unsure {
			unsent[s] = offered
		}
	}
	if len(unsent) > 0 {
		time.Sleep(sendTime)
	}
	for s, offered := range unsent {
		s.markSent(offered)
	}
}

func (ss *streams) find(tp fetch.TopicPartition) *stream {
	ss.mu.RLock()
	defer ss.mu.RUnlock()
	return ss.all[tp]
}

func (ss *streams) list() []*stream {
	ss.mu.RLock()
	defer ss.mu.RUnlock()
	return slices.Collect(maps.Values(ss.all))
}

// open returns the stream of tp, or a new one if the last has ended.
func (ss *streams) open(tp fetch.TopicPartition) *stream {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s := ss.all[tp]
	if s == nil || s.hasEnded() {
		s = &stream{TopicPartition: tp}
		ss.all[tp] = s
	}
	return s
}

// drop ends s and forgets it.
func (ss *streams) drop(s *stream) {
	s.end()
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.all[s.TopicPartition] == s {
		delete(ss.all, s.TopicPartition)
	}
}

// dropEnded forgets the streams that have ended, and returns their partitions.
func (ss *streams) dropEnded() (dropped []fetch.TopicPartition) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	for tp, s := range ss.all {
		if s.hasEnded() {
			dropped = append(dropped, tp)
			delete(ss.all, tp)
		}
	}
	return dropped
}
