package messaging

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/internal/conventions"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// moreLinks names a child of a batch's span, which has links that the SDK's limit left no room for.
const moreLinks = "more links"

// linkBatch links a batch's span, which is in ctx, to the spans of its records. The SDK keeps only
// the last links, 128 by default, so those that lead to a span that was sampled come last.
func (c *Client) linkBatch(ctx context.Context, span trace.Span, n int, message func(i int) Message) {
	var sampled []trace.Link
	links := 0
	for i := range n {
		m := message(i)
		to := c.ContextOf(m.Headers)
		if !to.IsValid() {
			continue
		}
		links++
		if link := (trace.Link{SpanContext: to, Attributes: placeOf(m)}); to.IsSampled() {
			sampled = append(sampled, link)
		} else {
			span.AddLink(link)
		}
	}
	for _, link := range sampled {
		span.AddLink(link)
	}
	limited, ok := span.(interface{ DroppedLinks() int }) // The API does not tell the limit, but the SDK's span does.
	if !ok {
		return
	}
	if kept := links - limited.DroppedLinks(); 0 < kept && kept < len(sampled) {
		for lost := range slices.Chunk(sampled[:len(sampled)-kept], kept) {
			if _, child := c.start(ctx, moreLinks, []trace.SpanStartOption{trace.WithLinks(lost...)}); child != nil {
				child.End()
			}
		}
	}
}

func placeOf(m Message) []attribute.KeyValue {
	place := []attribute.KeyValue{conventions.Topic.String(semconv.Text(m.Topic))}
	if m.Partition >= 0 {
		place = append(place, partitionOf(m.Partition))
	}
	if m.Offset >= 0 {
		place = append(place, conventions.Offset.Int64(m.Offset))
	}
	return place
}
