package producer

import (
	"sync"
	"sync/atomic"

	"github.com/kafkaotel/kafka-otel/internal/messaging"
)

// Sends keeps the sends that await an outcome, by the id of their record. Only a send that
// is recorded or timed is kept. The zero value is empty, and it is safe for concurrent use.
type Sends struct {
	count atomic.Int64 // spares the lock while there are none

	mu      sync.Mutex
	pending map[uint64]messaging.Operation
}

// Keep holds send until End.
func (s *Sends) Keep(id uint64, send messaging.Operation) {
	if !send.Pending() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == nil {
		s.pending = map[uint64]messaging.Operation{}
	}
	s.pending[id] = send
	s.count.Store(int64(len(s.pending)))
}

// Take returns and forgets the send of a record, which is the zero value if none was kept.
func (s *Sends) Take(id uint64) messaging.Operation {
	if s.count.Load() == 0 {
		return messaging.Operation{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	send := s.pending[id]
	delete(s.pending, id)
	s.count.Store(int64(len(s.pending)))
	return send
}

// End ends the send of a record. The place counts only if err is nil.
func (s *Sends) End(id uint64, partition int32, offset int64, err error) {
	if s.count.Load() > 0 { // This much is inlined.
		s.end(id, partition, offset, err)
	}
}

func (s *Sends) end(id uint64, partition int32, offset int64, err error) {
	send := s.Take(id)
	if err == nil {
		send.Written(partition, offset)
	}
	send.End(err)
}

// EndAll ends the sends that a closed client has dropped without an outcome.
func (s *Sends) EndAll(err error) {
	s.mu.Lock()
	dropped := s.pending
	s.pending = nil
	s.count.Store(0)
	s.mu.Unlock()
	for _, send := range dropped {
		send.End(err)
	}
}
