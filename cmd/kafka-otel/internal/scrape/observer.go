package scrape

import (
	"cmp"
	"errors"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/embedded"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
)

var errNoGauge = errors.New("a metric is no gauge")

// observer takes the observations of one scrape.
type observer struct {
	embedded.Observer
	page   *Page
	gauges map[metric.Observable]gauge
	err    error

	// Series of one gauge come in a row, and so do the partitions of one topic.
	lastGauge   metric.Observable
	lastFamily  *Family
	lastTopic   *metric.ObserveOption
	topicLabels *Labels
}

var _ instrument.PlainObserver = (*observer)(nil)

func (o *observer) family(observed metric.Observable) *Family {
	if observed != o.lastGauge {
		g, known := o.gauges[observed]
		if !known {
			o.err = errNoGauge
			return new(Family)
		}
		o.lastGauge, o.lastFamily = observed, o.page.Family(g.name, g.help)
	}
	return o.lastFamily
}

func (o *observer) labels(tags []metric.ObserveOption) *Labels {
	return o.page.labelsOf(metric.NewObserveConfig(tags).Attributes())
}

func (o *observer) ObserveInt64(gauge metric.Int64Observable, value int64, tags ...metric.ObserveOption) {
	o.family(gauge).Add(o.labels(tags), value)
}

func (o *observer) ObserveFloat64(gauge metric.Float64Observable, value float64, tags ...metric.ObserveOption) {
	o.family(gauge).addFloat(o.labels(tags), value)
}

func (o *observer) ObservePartition(gauge metric.Int64Observable, topic []metric.ObserveOption, partition int32, owner *instrument.Member, value int64) {
	if &topic[0] != o.lastTopic {
		o.lastTopic, o.topicLabels = &topic[0], o.labels(topic)
	}
	o.family(gauge).add(o.topicLabels, owner, partition, value)
}

func (o *observer) ObserveTags(gauge metric.Observable, tags []attribute.KeyValue, value float64) {
	slices.SortFunc(tags, func(a, b attribute.KeyValue) int { return cmp.Compare(a.Key, b.Key) })
	o.family(gauge).addFloat(o.page.newLabels(tags), value)
}
