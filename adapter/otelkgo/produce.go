package otelkgo

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/producer"
	"github.com/kafkaotel/kafka-otel/internal/config"
)

// producerHooks watch the client's output. The two that run per record hold up
// its producers, so they are short, and without spans or the pipeline header do not allocate.
type producerHooks struct {
	observer *observer
	sends    producer.Sends
	closed   atomic.Bool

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

// doomed says that a record's context had ended, or its client had closed, before it was produced.
type doomed bool

func (h *producerHooks) OnProduceRecordBuffered(r *kgo.Record) {
	output, table := h.output(), h.observer.pending
	if output == nil {
		return
	}
	var late doomed
	call := h.observer.calls.take(r)
	if output.Messaging != nil {
		h.beginSend(parentOf(call, r), output.Messaging, r)
		late = doomed(h.closed.Load() || r.Context != nil && r.Context.Err() != nil)
	}
	if output.CarriesOn {
		carryOn(call, r)
	}
	table.Add(producer.ID(r), table.Now(), late)
}

func (h *producerHooks) OnProduceRecordUnbuffered(r *kgo.Record, err error) {
	id, offset, unacknowledged := producer.ID(r), r.Offset, h.observer.unacknowledged.Load()
	if unacknowledged { // The client then numbers each batch from 0.
		offset = -1
	}
	h.sends.End(id, r.Partition, offset, err)
	late, wasPending := h.observer.pending.Remove(id)
	if output := h.output(); output != nil {
		output.Finished(config.Outcome{
			Topic: r.Topic, Bytes: sizeOf(r), Err: err, WasPending: wasPending, Unacknowledged: unacknowledged,
			Unsent: err != nil && output.Messaging.Measures() && (bool(late) || refusedAtOnce(err)),
		})
	}
}

// awaitOutcomes waits for the failures of a client that has closed. It gives them on another goroutine, and a program that
// exports and ends right after Close would lose them. They come between the promises, so one that blocks ends the wait.
func (h *producerHooks) awaitOutcomes() {
	const patience, longest = 100 * time.Millisecond, time.Second
	h.closed.Store(true)
	output := h.observer.output.Load()
	if output == nil {
		return
	}
	accepted, ended := output.Counts()
	began := time.Now()
	for moved := began; ended < accepted && time.Since(moved) < patience && time.Since(began) < longest; {
		time.Sleep(time.Millisecond)
		if _, now := output.Counts(); now > ended {
			ended, moved = now, time.Now()
		}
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
