package otelkgo

import (
	"cmp"
	"context"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
)

// added are the partitions that the client has fetched commits for, which it does
// for each that it gains, until they show in its offset maps. They stand in for the
// coordinator, which describes a KIP-848 group only to those who may describe
// every member's topics. It is nil until the client has fetched any.
type added map[fetch.TopicPartition]addition

type addition struct {
	in     generation
	origin fetch.Offset
}

// offsetsFetched is the client's OnOffsetsFetched, unless the application has one.
func (o *observer) offsetsFetched(_ context.Context, _ *kgo.Client, resp *kmsg.OffsetFetchResponse) error {
	<-o.ready
	g := o.group
	if !o.started() || g == nil {
		return nil
	}
	g.commits.fetched(resp)
	current := g.view().generation
	g.locked(func(m *membership) {
		if m.classic {
			return
		}
		if m.added == nil {
			m.added = added{}
		}
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				gained := addition{in: current}
				if !g.adjusted && p.ErrorCode == 0 {
					gained.origin = cmp.Or(fetch.At(p.Offset), g.start)
				}
				m.added[fetch.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = gained
			}
		}
	})
	o.refresh()
	return nil
}

// keepOnly forgets the partitions that the coordinator's answer shows to be gone.
func (a added) keepOnly(answer assignment, asked generation) {
	maps.DeleteFunc(a, func(tp fetch.TopicPartition, gained addition) bool {
		_, owned := answer.origins[tp]
		return !owned && gained.in != asked
	})
}

// addTo appends the partitions that the maps lack, and reports whether all are
// certain. Nothing shows a revoke, so one is certain only in the generation that gave it.
func (a added) addTo(claims []fetch.Claim, current generation, inMaps func(fetch.TopicPartition) bool) (_ []fetch.Claim, certain bool) {
	certain = a != nil
	for tp, gained := range a {
		switch {
		case inMaps(tp):
			delete(a, tp)
		case gained.in == current:
			claims = append(claims, fetch.Claim{TopicPartition: tp, Origin: gained.origin})
		default:
			certain = false
		}
	}
	return claims, certain
}
