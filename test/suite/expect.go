package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// Want is the values of the series of a metric that have some tags.
type Want struct {
	name   string
	tags   []attribute.KeyValue
	client bool
	values []float64
	via    []float64
}

// Of expects a metric to have these series, in the order of their tags. With
// no values it expects the metric to be absent.
func Of(name string, values ...float64) Want { return Want{name: name, values: values} }

// Lag expects records-lag.
func Lag(values ...float64) Want { return Of(semconv.RecordsLag, values...) }

// Lead expects records-lead.
func Lead(values ...float64) Want { return Of(semconv.RecordsLead, values...) }

// Expired expects records-expired-total.
func Expired(values ...float64) Want { return Of(semconv.RecordsExpiredTotal, values...) }

// Skipped expects records-skipped-total.
func Skipped(values ...float64) Want { return Of(semconv.RecordsSkippedTotal, values...) }

// Stalled expects partition-stalled-time.
func Stalled(values ...float64) Want { return Of(semconv.PartitionStalledTime, values...) }

// Uncommitted expects records-uncommitted. It may show any part of what a test has taken at once.
func Uncommitted(values ...float64) Want { return Of(semconv.RecordsUncommitted, values...).ViaAny() }

// Assigned expects assigned-partitions. A member can own none, or all, on its
// way through a rebalance.
func Assigned(values ...float64) Want { return Of(semconv.AssignedPartitions, values...).ViaAny() }

// With narrows w to the series that have tags.
func (w Want) With(tags ...attribute.KeyValue) Want {
	w.tags = slices.Concat(w.tags, tags)
	return w
}

// At narrows w to one partition.
func (w Want) At(tp fetch.TopicPartition) Want {
	return w.With(semconv.Topic(tp.Topic), semconv.Partition(tp.Partition))
}

// OfClient narrows w to the series without a partition.
func (w Want) OfClient() Want {
	w.client = true
	return w
}

// Via tells [Watch.Soon] how far the true value may stray while it waits.
func (w Want) Via(values ...float64) Want {
	w.via = slices.Concat(w.via, values)
	return w
}

// ViaAny is Via for a count that is free to move while the test waits.
func (w Want) ViaAny() Want { return w.Via(0, 1<<53) }

func (w Want) find(points otelkafkatest.Points) otelkafkatest.Points {
	found := points.Find(w.name, w.tags...)
	if w.client {
		return found.Without(semconv.PartitionKey)
	}
	return found
}

// Check asserts wants on one collection.
func Check(t assert.TestingT, points otelkafkatest.Points, wants ...Want) {
	for _, w := range wants {
		if found := w.find(points).Values(); !slices.Equal(w.values, found) {
			t.Errorf("%s: want %v, got %v, among:\n%v", w.name, w.values, found, points.Find(w.name))
		}
	}
}

// detours describes the wrong values in collections, of which the last is
// right. A value may be old, so a series that is in the first collection may
// move from there toward its last value, but never away from it or beyond it.
// A series that appears later must be right at once, unless it is a total.
func (w Want) detours(collections []otelkafkatest.Points) (wrong []string) {
	for _, last := range w.find(collections[len(collections)-1]) {
		from, slack := last.Value, 0.0
		if strings.HasSuffix(w.name, "-total") {
			from = 0
		}
		if last.Unit == "s" {
			slack = Intervals(2).Seconds() // An old time runs with the clock until the next look-up.
		}
		for i, points := range collections {
			shown := w.find(points).With(last.Tags.ToSlice()...)
			at := slices.IndexFunc(shown, func(p otelkafkatest.Point) bool { return p.Tags.Equals(&last.Tags) })
			if at < 0 {
				continue
			}
			value, limits := shown[at].Value, append([]float64{from, last.Value}, w.via...)
			if i > 0 && (value < slices.Min(limits)-slack || value > slices.Max(limits)+slack) {
				wrong = append(wrong, fmt.Sprintf("%v, on the way from %v to %v", shown[at], from, last.Value))
				break
			}
			from = value
		}
	}
	return wrong
}
