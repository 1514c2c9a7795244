package otelkafkago

import (
	"context"
	"math"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// movedOn is Reader.soughtTo once the reader has left that offset.
const movedOn = math.MinInt64

func (r *Reader) partition() fetch.TopicPartition {
	return fetch.TopicPartition{Topic: r.cfg.Topic, Partition: int32(r.cfg.Partition)}
}

// singleClaim describes a reader without a group. It shows its own offset, so
// reads and seeks through the embedded reader are followed too.
func (r *Reader) singleClaim() fetch.Claim {
	claim := fetch.Claim{TopicPartition: r.partition(), Origin: fetch.Earliest(), Reset: fetch.Earliest()}
	if !r.built.Load() {
		return claim
	}
	sought := r.soughtTo.Load()
	offset := r.log.unlogged(r.Offset)
	if offset == kafka.LastOffset {
		claim.Position = r.log.startOf(claim.TopicPartition)
	}
	// Until it moves, the tracker knows better: an offset that was sought may be out of range.
	if offset != sought {
		r.soughtTo.CompareAndSwap(sought, movedOn)
		claim.Position, claim.InDoubt = fetch.At(offset), offset < 0
	}
	return claim
}

// SetOffset is [kafka.Reader.SetOffset].
func (r *Reader) SetOffset(offset int64) error {
	return r.seek(func() error { return r.Reader.SetOffset(offset) })
}

// SetOffsetAt is [kafka.Reader.SetOffsetAt].
func (r *Reader) SetOffsetAt(ctx context.Context, t time.Time) error {
	return r.seek(func() error { return r.Reader.SetOffsetAt(ctx, t) })
}

func (r *Reader) seek(set func() error) error {
	if r.cfg.GroupID != "" {
		return set() // It fails.
	}
	before := r.log.unlogged(r.Offset)
	r.log.forgetStarts()
	err := set()
	if offset := r.log.unlogged(r.Offset); err == nil && offset != before { // The reader, too, ignores the offset that it has.
		r.soughtTo.Store(offset)
		r.instruments.Fetch.Moved(r.partition(), consumer.Bounded(offset))
	}
	return err
}
