package producer

import (
	"sync"
	"sync/atomic"

	"github.com/kafkaotel/kafka-otel/internal/messaging"
)

// Sends keeps the sends that await an outcome, by the address of their record of type R,
// since the room that a client has in a record is the application's. Only a send that is
// recorded or timed is kept. The zero value is empty, and it is safe for concurrent use.
type Sends[R any] struct {
	count atomic.Int64 // spares the lock while there are none

	mu      sync.Mutex
	pending map[*R]messaging.Operation
}

// Keep holds send until End.
func (s *Sends[R]) Keep(record *R, send messaging.Operation) {
	if !send.Pending() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == nil {
		s.pending = map[*R]messaging.Operation{}
	}
	s.pending[record] = send
	s.count.Store(int64(len(s.pending)))
}

// Take returns and forgets the send of a record, which is the zero value if none was kept.
func (s *Sends[R]) Take(record *R) messaging.Operation {
	if s.count.Load() == 0 {
		return messaging.Operation{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	send := s.pending[record]
	delete(s.pending, record)
	s.count.Store(int64(len(s.pending)))
	return send
}

// End ends the send of a record. The place counts only if err is nil.
func (s *Sends[R]) End(record *R, partition int32, offset int64, err error) {
	send := s.Take(record)
	if err == nil {
		send.Written(partition, offset)
	}
	send.End(err)
}

// Abandon ends the spans of the records that a closed client has dropped without an outcome.
func (s *Sends[R]) Abandon(err error) {
	s.mu.Lock()
	dropped := s.pending
	s.pending = nil
	s.count.Store(0)
	s.mu.Unlock()
	for _, send := range dropped {
		send.Abandon(err)
	}
}
