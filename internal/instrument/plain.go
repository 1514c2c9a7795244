package instrument

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// PlainObserver is the command's own observer, which needs no set of tags for each series. Those would be most of a watcher's memory.
type PlainObserver interface {
	// ObservePartition takes a series that has the tags of topic, the partition's, and those of owner unless
	// that is nil. It is called under a watcher's lock, so it must only note the value.
	ObservePartition(gauge metric.Int64Observable, topic []metric.ObserveOption, partition int32, owner *Member, value int64)

	// ObserveTags may change the order of tags, and must not keep them. All of a gauge's series come this way, or none.
	ObserveTags(gauge metric.Observable, tags []attribute.KeyValue, value float64)
}

// passingSeries observes those whose tags come and go with a problem, and so are not kept.
type passingSeries struct {
	metric.Observer
	tags []attribute.KeyValue // of the next observation
}

// with sets the tags of the next observation. A place that has no topic adds none.
func (s *passingSeries) with(base []attribute.KeyValue, at verdict.Place, more ...attribute.KeyValue) *passingSeries {
	s.tags = appendPlace(append(append(s.tags[:0], base...), more...), at)
	return s
}

func (s *passingSeries) count(gauge metric.Int64Observable, value int64) {
	if plain, ok := s.Observer.(PlainObserver); ok {
		plain.ObserveTags(gauge, s.tags, float64(value))
	} else {
		s.ObserveInt64(gauge, value, metric.WithAttributeSet(attribute.NewSet(s.tags...)))
	}
}

func (s *passingSeries) seconds(gauge metric.Float64Observable, value time.Duration) {
	if plain, ok := s.Observer.(PlainObserver); ok {
		plain.ObserveTags(gauge, s.tags, value.Seconds())
	} else {
		s.ObserveFloat64(gauge, value.Seconds(), metric.WithAttributeSet(attribute.NewSet(s.tags...)))
	}
}
