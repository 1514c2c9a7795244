package consumer

import (
	"context"

	"github.com/kafkaotel/kafka-otel/process"
)

// Process measures the handling of a record of the client's own type R.
func Process[R any](ctx context.Context, in *Instruments, describe func(R) process.Record, record R, handle func(context.Context, R) error) error {
	return in.Process.Do(ctx, describe(record), func(ctx context.Context) error { return handle(ctx, record) })
}

// ProcessBatch is Process for records that are handled in one call.
func ProcessBatch[R any](ctx context.Context, in *Instruments, describe func(R) process.Record, records []R, handle func(context.Context, []R) error) error {
	described := make([]process.Record, len(records))
	for i, record := range records {
		described[i] = describe(record)
	}
	return in.Process.DoBatch(ctx, described, func(ctx context.Context) error { return handle(ctx, records) })
}
