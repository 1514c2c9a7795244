package otelkgo

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
)

// producerHooks watch the client's output. The two that run per record hold up
// its producers, so they are short, and without spans do not allocate.
type producerHooks struct {
	observer *observer
	sends    producer.Sends[kgo.Record]

	// The client tells of a throttle right after its response, but not which request
	// that was for. latest has, by broker, what the last response is waiting for.
	latest [64]atomic.Int32
}

// The states of producerHooks.latest.
const (
	otherResponse = iota
	produceUnsampled
	produceSampled
)

// output returns nil if what hooks see is not to be recorded.
func (h *producerHooks) output() *producer.Instruments {
	if output := h.observer.output.Load(); output != nil {
		return output
	}
	<-h.observer.ready // A rebalance callback can produce before the constructor has returned.
	return h.observer.output.Load()
}

func (h *producerHooks) OnProduceRecordBuffered(r *kgo.Record) {
	if output := h.output(); output != nil {
		if output.Messaging != nil {
			h.beginSend(output.Messaging, r)
		}
		output.Accepted(producer.ID(r))
	}
}

func (h *producerHooks) OnProduceRecordUnbuffered(r *kgo.Record, err error) {
	if h.observer.unacknowledged.Load() { // The client then numbers each batch from 0.
		h.sends.End(r, r.Partition, -1, err)
	} else {
		h.sends.End(r, r.Partition, r.Offset, err)
	}
	if output := h.output(); output != nil {
		output.Finished(producer.ID(r), r.Topic, sizeOf(r), err)
	}
}

func (h *producerHooks) OnProduceBatchWritten(broker kgo.BrokerMetadata, _ string, _ int32, batch kgo.ProduceBatchMetrics) {
	const batchHeader = 61 // Java counts it, and the hook does not.
	if output := h.output(); output != nil {
		output.BatchWritten(batch.CompressedBytes+batchHeader, batch.UncompressedBytes+batchHeader)
		if h.stateOf(broker).CompareAndSwap(produceUnsampled, produceSampled) {
			output.Throttled(0) // The client would have told of one by now.
		}
	}
}

func (h *producerHooks) stateOf(broker kgo.BrokerMetadata) *atomic.Int32 {
	return &h.latest[uint32(broker.NodeID)%uint32(len(h.latest))]
}

// responded takes any response, and reports whether it was the producer's.
func (h *producerHooks) responded(broker kgo.BrokerMetadata, key int16, e2e *kgo.BrokerE2E) bool {
	output, isProduce := h.output(), kmsg.Key(key) == kmsg.Produce
	if output == nil || isProduce && e2e.BytesRead == 0 { // With acks=0 there is no response.
		return isProduce
	}
	state := int32(otherResponse)
	if isProduce {
		state = produceUnsampled
		output.Requested(context.Background(), e2e.DurationE2E())
	}
	if h.stateOf(broker).Swap(state) == produceUnsampled {
		output.Throttled(0)
	}
	return isProduce
}

// producerThrottled reports whether the throttle was the producer's.
func (h *producerHooks) producerThrottled(broker kgo.BrokerMetadata, throttle time.Duration) bool {
	output, state := h.output(), h.stateOf(broker)
	if output == nil || state.Load() == otherResponse {
		return false
	}
	state.CompareAndSwap(produceUnsampled, produceSampled)
	output.Throttled(throttle)
	return true
}
