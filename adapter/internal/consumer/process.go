package consumer

import (
	"context"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/process"
)

// WantedHeaders is which of a record's headers its processing reads.
type WantedHeaders uint8

// The headers that can be wanted.
const (
	NoHeaders WantedHeaders = iota
	PipelineHeader
	AllHeaders
)

func wantedBy(cfg *config.Config) WantedHeaders {
	switch {
	case cfg.TracerProvider != nil:
		return AllHeaders
	case cfg.PipelineLatency:
		return PipelineHeader
	default:
		return NoHeaders
	}
}

// Describe tells of a record of the client's own type R. It need add only the headers that are
// wanted, since their carrier may be an allocation.
type Describe[R any] func(record R, wanted WantedHeaders) process.Record

// Process measures the handling of a record.
func Process[R any](ctx context.Context, in *Instruments, describe Describe[R], record R, handle func(context.Context, R) error) error {
	return in.Process.Do(ctx, describe(record, in.Wanted), func(ctx context.Context) error { return handle(ctx, record) })
}

// ProcessBatch is Process for records that are handled in one call.
func ProcessBatch[R any](ctx context.Context, in *Instruments, describe Describe[R], records []R, handle func(context.Context, []R) error) error {
	described := make([]process.Record, len(records))
	for i, record := range records {
		described[i] = describe(record, in.Wanted)
	}
	return in.Process.DoBatch(ctx, described, func(ctx context.Context) error { return handle(ctx, records) })
}
