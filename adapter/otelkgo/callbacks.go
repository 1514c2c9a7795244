package otelkgo

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/rebalance"
)

// OnPartitionsAssigned is [kgo.OnPartitionsAssigned], and times fn. On a
// client without metrics it only calls fn.
func OnPartitionsAssigned(fn func(context.Context, *kgo.Client, map[string][]int32)) kgo.GroupOpt {
	return kgo.OnPartitionsAssigned(timed(rebalance.Assigned, fn))
}

// OnPartitionsRevoked is [kgo.OnPartitionsRevoked], and times fn. Like that
// option, it replaces the client's commit on revoke, so do not add it only to
// get a metric.
func OnPartitionsRevoked(fn func(context.Context, *kgo.Client, map[string][]int32)) kgo.GroupOpt {
	return kgo.OnPartitionsRevoked(timed(rebalance.Revoked, fn))
}

// OnPartitionsLost is [kgo.OnPartitionsLost], and times fn.
func OnPartitionsLost(fn func(context.Context, *kgo.Client, map[string][]int32)) kgo.GroupOpt {
	return kgo.OnPartitionsLost(timed(rebalance.Lost, fn))
}

type callback = func(context.Context, *kgo.Client, map[string][]int32)

func timed(kind rebalance.Callback, fn callback) callback {
	if fn == nil {
		return nil // The client acts differently when a callback is set.
	}
	return func(ctx context.Context, cl *kgo.Client, partitions map[string][]int32) {
		found, _ := observers.Load(cl)
		if o, ok := found.(*observer); ok {
			<-o.ready
			if o.instruments != nil && o.group != nil {
				defer o.refresh()
				defer o.group.callback(kind)()
				_ = o.instruments.Rebalance.Do(ctx, kind, func(ctx context.Context) error { fn(ctx, cl, partitions); return nil })
				return
			}
		}
		fn(ctx, cl, partitions)
	}
}
