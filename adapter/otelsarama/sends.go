package otelsarama

import (
	"errors"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/messaging"
)

var errNoRetryCount = errors.New("this version of sarama does not show which sends are retries, so there is no records-pending, and no span")

// firstSends is an async producer's interceptor. Sarama calls it again for each retry,
// and for markers of its own. Only a private count of retries tells those from a new message.
type firstSends struct {
	tracker      config.Sampled
	settings     sendSettings
	operations   producer.Sends[sarama.ProducerMessage]
	retriesField int // negative if there is none

	// Sarama refuses a message ahead of the interceptors if it is closing, or outside a
	// transaction. It can give the second error later too, so there the messages are listed.
	closing atomic.Bool
	mu      sync.Mutex
	pending map[*sarama.ProducerMessage]struct{} // nil without transactions
}

func newFirstSends(in producer.Instruments, cfg *sarama.Config) *firstSends {
	f := &firstSends{tracker: in.Sampled, settings: sendSettingsOf(in, cfg), retriesField: -1}
	if field, ok := reflect.TypeFor[sarama.ProducerMessage]().FieldByName("retries"); ok && field.Type.Kind() == reflect.Int {
		f.retriesField = field.Index[0]
	} else {
		in.Report.Error("follow sends", errNoRetryCount)
	}
	if cfg.Producer.Transaction.ID != "" {
		f.pending = map[*sarama.ProducerMessage]struct{}{}
	}
	return f
}

func (f *firstSends) isFirst(m *sarama.ProducerMessage) bool {
	return f.retriesField >= 0 && reflect.ValueOf(m).Elem().Field(f.retriesField).Int() == 0
}

func (f *firstSends) OnSend(m *sarama.ProducerMessage) {
	if !f.isFirst(m) {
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
	f.operations.End(m, m.Partition, f.settings.offsetOf(m), err)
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
	f.tracker.Finished(producer.ID(m), m.Topic, sizeOf(m), err)
}

// sendBeginner is the last of an async producer's interceptors, so that it sees a trace header that another has set.
type sendBeginner struct {
	sends  *firstSends
	client *messaging.Client
}

func (b sendBeginner) OnSend(m *sarama.ProducerMessage) {
	if b.sends.isFirst(m) {
		_, send := b.client.Send(parentOf(m), messaging.Message{Topic: m.Topic, Tombstone: isTombstone(m), Headers: b.sends.settings.carrier(m)})
		b.sends.operations.Keep(m, send)
	}
}
