package groupcoord

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

type gauges struct {
	classic, byProtocol metric.Int64ObservableGauge
	classicIn           map[semconv.GroupState]metric.Int64ObservableGauge
	byState             map[semconv.GroupProtocol]metric.Int64ObservableGauge
}

func newGauges(set *instrument.Set) gauges {
	return gauges{
		classic:    set.Int64Gauge(semconv.NumGroups),
		byProtocol: set.Int64Gauge(semconv.GroupCount),
		classicIn: map[semconv.GroupState]metric.Int64ObservableGauge{
			semconv.StatePreparingRebalance:  set.Int64Gauge(semconv.NumGroupsPreparingRebalance),
			semconv.StateCompletingRebalance: set.Int64Gauge(semconv.NumGroupsCompletingRebalance),
			semconv.StateStable:              set.Int64Gauge(semconv.NumGroupsStable),
			semconv.StateDead:                set.Int64Gauge(semconv.NumGroupsDead),
			semconv.StateEmpty:               set.Int64Gauge(semconv.NumGroupsEmpty),
		},
		byState: map[semconv.GroupProtocol]metric.Int64ObservableGauge{
			semconv.ProtocolClassic:  set.Int64Gauge(semconv.ClassicGroupCount),
			semconv.ProtocolConsumer: set.Int64Gauge(semconv.ConsumerGroupCount),
			semconv.ProtocolShare:    set.Int64Gauge(semconv.ShareGroupCount),
			semconv.ProtocolStreams:  set.Int64Gauge(semconv.StreamsGroupCount),
		},
	}
}

// tags are the tags of one coordinator's series.
type tags struct {
	plain      []metric.ObserveOption
	byProtocol map[semconv.GroupProtocol][]metric.ObserveOption
	byState    map[semconv.GroupState][]metric.ObserveOption
}

func newTags(cfg config.Config, broker ...attribute.KeyValue) *tags {
	with := func(more ...attribute.KeyValue) []metric.ObserveOption {
		return instrument.Observing(cfg.ClientTags(slices.Concat(broker, more)...))
	}
	t := &tags{with(), map[semconv.GroupProtocol][]metric.ObserveOption{}, map[semconv.GroupState][]metric.ObserveOption{}}
	for _, k := range kinds {
		t.byProtocol[k.protocol], t.byState[k.state] = with(semconv.Protocol(k.protocol)), with(semconv.State(k.state))
	}
	return t
}

// census is one coordinator's counts, and how much they tell.
type census struct {
	counts                  counts
	hasStates, hasProtocols bool
}

func (g *gauges) observe(o metric.Observer, c census, t *tags) {
	for _, protocol := range protocols {
		classic := protocol == semconv.ProtocolClassic
		if !classic && !c.hasProtocols {
			continue
		}
		var total int64
		for i, k := range kinds {
			if k.protocol != protocol {
				continue
			}
			total += c.counts[i]
			if gauge := g.byState[protocol]; gauge != nil && c.hasStates {
				o.ObserveInt64(gauge, c.counts[i], t.byState[k.state]...)
			}
			if gauge := g.classicIn[k.state]; gauge != nil && c.hasStates && classic {
				o.ObserveInt64(gauge, c.counts[i], t.plain...)
			}
		}
		if classic {
			o.ObserveInt64(g.classic, total, t.plain...)
		}
		if total > 0 || protocol != semconv.ProtocolUnknown {
			o.ObserveInt64(g.byProtocol, total, t.byProtocol[protocol]...)
		}
	}
}
