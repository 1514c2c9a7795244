package consumer

import (
	"context"

	"github.com/kafkaotel/kafka-otel/process"
)

// Describe tells of a record of the client's own type R. It adds the headers only if they are
// wanted, since their carrier may be an allocation.
type Describe[R any] func(record R, withHeaders bool) process.Record

// Process measures the handling of a record.
func Process[R any](ctx context.Context, in *Instruments, describe Describe[R], record R, handle func(context.Context, R) error) error {
	return in.Process.Do(ctx, describe(record, in.Messaging.Traces()), func(ctx context.Context) error { return handle(ctx, record) })
}

// ProcessBatch is Process for records that are handled in one call.
func ProcessBatch[R any](ctx context.Context, in *Instruments, describe Describe[R], records []R, handle func(context.Context, []R) error) error {
	described := make([]process.Record, len(records))
	for i, record := range records {
		described[i] = describe(record, in.Messaging.Traces())
	}
	return in.Process.DoBatch(ctx, described, func(ctx context.Context) error { return handle(ctx, records) })
}
