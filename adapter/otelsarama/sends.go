package otelsarama

import (
	"errors"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/produce"
)

var errNoRetryCount = errors.New("this version of sarama does not show which sends are retries, so records-pending is absent")

// firstSends is an async producer's interceptor. Sarama calls it again for each retry,
// and for markers of its own. Only a private count of retries tells those from a new message.
type firstSends struct {
	tracker      *produce.Tracker
	retriesField int // negative if there is none

	// Sarama refuses a message ahead of the interceptors if it is closing, or outside a
	// transaction. It can give the second error later too, so there the messages are listed.
	closing atomic.Bool
	mu      sync.Mutex
	pending map[*sarama.ProducerMessage]struct{} // nil without transactions
}

func newFirstSends(in producer.Instruments, transactional bool) *firstSends {
	f := &firstSends{tracker: in.Tracker, retriesField: -1}
	if field, ok := reflect.TypeFor[sarama.ProducerMessage]().FieldByName("retries"); ok && field.Type.Kind() == reflect.Int {
		f.retriesField = field.Index[0]
	} else {
		in.Report.Error("follow sends", errNoRetryCount)
	}
	if transactional {
		f.pending = map[*sarama.ProducerMessage]struct{}{}
	}
	return f
}

func (f *firstSends) OnSend(m *sarama.ProducerMessage) {
	if f.retriesField < 0 || reflect.ValueOf(m).Elem().Field(f.retriesField).Int() > 0 {
		return
	}
	if f.pending != nil {
		f.mu.Lock()
		f.pending[m] = struct{}{}
		f.mu.Unlock()
	}
	f.tracker.Accepted(producer.ID(m))
}

// finished counts a message, whether or not OnSend has seen it.
func (f *firstSends) finished(m *sarama.ProducerMessage, err error) {
	refused := err != nil && f.closing.Load() && errors.Is(err, sarama.ErrShuttingDown)
	if f.pending != nil {
		f.mu.Lock()
		_, seen := f.pending[m]
		delete(f.pending, m)
		f.mu.Unlock()
		refused = !seen
	}
	if refused && f.retriesField >= 0 {
		f.tracker.Accepted(producer.ID(m))
	}
	f.tracker.Finished(producer.ID(m), outputOf(m), err)
}
