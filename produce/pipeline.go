package produce

import (
	"context"
	"sync"

	"go.opentelemetry.io/otel/propagation"

	"github.com/kafkaotel/kafka-otel/internal/pipeline"
)

// ownStarts remembers the values that the latest sends have written to the pipeline header. The application's
// carrier has no room for a mark, so nothing else tells a record that is sent again from one that brings the header.
type ownStarts struct {
	mu      sync.Mutex
	written recent[pipeline.Start, struct{}]
}

func (o *ownStarts) remember(start pipeline.Start) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.written.put(start, struct{}{})
}

func (o *ownStarts) has(start pipeline.Start) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, found := o.written.get(start)
	return found
}

// carryOn gives a record the pipeline header of the work in ctx, or else takes
// that of an earlier send away. It returns by how many bytes the headers have grown.
func (t *Tracker) carryOn(ctx context.Context, headers propagation.TextMapCarrier) (grown int) {
	hop := pipeline.HopOf(ctx)
	t.guard("write a record's pipeline header", func() {
		switch old := headers.Get(pipeline.Key); {
		case hop.Start() != 0 && old != hop.Text():
			headers.Set(pipeline.Key, hop.Text())
			t.ownStarts.remember(hop.Start())
			if grown = len(hop.Text()) - len(old); old == "" {
				grown += len(pipeline.Key)
			}
		case hop.Start() == 0 && old != "" && t.ownStarts.has(pipeline.Parse(old)):
			if byKey, ok := headers.(propagation.MapCarrier); ok {
				delete(byKey, pipeline.Key)
				grown = -len(pipeline.Key) - len(old)
			} else {
				headers.Set(pipeline.Key, "") // A carrier cannot delete, and readers ignore an empty value.
				grown = -len(old)
			}
		}
	})
	return grown
}
