package grouplag

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// partitionSink takes the series that each partition has, under the watcher's lock.
type partitionSink interface {
	lag(at place, lag int64)
	owner(at place, owner *instrument.Member, rank int64)
}

// place is one partition of a group.
type place struct {
	cluster      *cluster
	group        *group
	subscription *subscription
	partition    int32
}

func (p place) names() []attribute.KeyValue {
	return []attribute.KeyValue{semconv.GroupID(p.group.id), semconv.Topic(p.subscription.topic.name), semconv.Partition(p.partition)}
}

func (p place) tags() tags { return p.cluster.tags(p.names()...) }

func (p place) ownerTags(owner *instrument.Member) tags {
	cfg, member := p.cluster.config, owner.Tags()
	cfg.Attributes = config.Apart(cfg.Attributes, semconv.MemberIDKey, semconv.MemberClientIDKey, semconv.MemberHostKey)
	return instrument.Observing(cfg.ClientTags(append(p.names(), member[:]...)...))
}

// partitionSeries is the tags that the SDK needs for a place. They take more memory than all else that is known of it.
type partitionSeries struct {
	lag, owner tags
	member     instrument.Member // whom owner names
}

func (p place) series() *partitionSeries {
	s := p.subscription
	series := s.series[p.partition]
	if series == nil {
		if series = new(partitionSeries); s.series == nil {
			s.series = make(map[int32]*partitionSeries, len(s.commits))
		}
		s.series[p.partition] = series
	}
	return series
}

// tagSink is for the SDK, and keeps each set of tags for the next collection.
type tagSink struct{ *snapshot }

func (s tagSink) lag(at place, lag int64) {
	series := at.series()
	if series.lag == nil {
		series.lag = at.tags()
	}
	s.lags = append(s.lags, point{series.lag, lag, lag})
}

func (s tagSink) owner(at place, owner *instrument.Member, rank int64) {
	series := at.series()
	if series.owner == nil || series.member != *owner {
		series.owner, series.member = at.ownerTags(owner), *owner
	}
	s.owners = append(s.owners, point{series.owner, 1, rank})
}

// plainSink is for an observer that adds a partition to its topic's tags itself.
type plainSink struct {
	gauges   *gauges
	observer instrument.PlainObserver
}

func (s plainSink) lag(at place, lag int64) {
	s.observer.ObservePartition(s.gauges.lag, at.subscription.tags, at.partition, nil, lag)
}

func (s plainSink) owner(at place, owner *instrument.Member, _ int64) {
	s.observer.ObservePartition(s.gauges.owner, at.subscription.tags, at.partition, owner, 1)
}
