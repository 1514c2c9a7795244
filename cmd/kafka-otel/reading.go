package main

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// reading is what top shows, taken from the same metrics that watch exports. The
// JSON names are documented, so scripts rely on them.
type reading struct {
	Time     time.Time  `json:"time"`
	Groups   []groupRow `json:"groups"`
	Problems []string   `json:"problems"`

	stalest time.Duration // of the brokers' answers
}

type groupRow struct {
	Group    string  `json:"group"`
	Protocol string  `json:"protocol"`
	State    *string `json:"state"`
	Members  *int64  `json:"members"`
	backlog
	Topics []topicRow `json:"topics"`
}

type topicRow struct {
	Topic string `json:"topic"`
	backlog
}

// backlog is of one topic, or of all of a group's. A nil value is not known.
type backlog struct {
	Lag      *int64   `json:"lag"`
	LagTime  *float64 `json:"lag_seconds"`
	LossIn   *float64 `json:"seconds_until_loss"`
	Stalled  *float64 `json:"stalled_seconds"`
	Lead     *int64   `json:"lead"`
	Unknowns int64    `json:"unknown_partitions"`
}

// rows gathers the points of a collection.
type rows struct {
	groups  map[string]*groupRow
	topics  map[[2]string]*backlog // by group and topic
	stalest time.Duration
}

func read(ctx context.Context, reader sdkmetric.Reader) (reading, error) {
	var collected metricdata.ResourceMetrics
	if err := reader.Collect(ctx, &collected); err != nil {
		return reading{}, err
	}
	r := rows{groups: map[string]*groupRow{}, topics: map[[2]string]*backlog{}}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch gauge := m.Data.(type) {
			case metricdata.Gauge[int64]:
				for _, p := range gauge.DataPoints {
					r.addCount(m.Name, p.Attributes, p.Value)
				}
			case metricdata.Gauge[float64]:
				for _, p := range gauge.DataPoints {
					r.addTime(m.Name, p.Attributes, math.Round(p.Value*1000)/1000)
				}
			}
		}
	}
	return reading{Time: time.Now().Truncate(time.Second), Groups: r.worstFirst(), Problems: []string{}, stalest: r.stalest}, nil
}

func tag(tags attribute.Set, key attribute.Key) string {
	value, _ := tags.Value(key)
	return value.AsString()
}

func (r *rows) group(tags attribute.Set) *groupRow {
	id := tag(tags, semconv.GroupIDKey)
	if r.groups[id] == nil {
		r.groups[id] = &groupRow{Group: id, Topics: []topicRow{}}
	}
	g := r.groups[id]
	g.Protocol = cmp.Or(g.Protocol, tag(tags, semconv.ProtocolKey))
	return g
}

func (r *rows) topic(tags attribute.Set) *backlog {
	key := [2]string{r.group(tags).Group, tag(tags, semconv.TopicKey)}
	if r.topics[key] == nil {
		r.topics[key] = &backlog{}
	}
	return r.topics[key]
}

func (r *rows) addCount(metric string, tags attribute.Set, value int64) {
	switch metric {
	case semconv.GroupMembers:
		r.group(tags).Members = &value
	case semconv.GroupInState:
		r.group(tags).State = new(tag(tags, semconv.StateKey))
	case semconv.GroupLag:
		r.topic(tags).Lag = &value
	case semconv.GroupLead:
		r.topic(tags).Lead = &value
	case semconv.GroupUnknownPartitions:
		r.topic(tags).Unknowns = value
	}
}

func (r *rows) addTime(metric string, tags attribute.Set, seconds float64) {
	switch metric {
	case semconv.GroupLagTime:
		r.topic(tags).LagTime = &seconds
	case semconv.GroupLeadTime:
		r.topic(tags).LossIn = &seconds
	case semconv.GroupStalledTime:
		r.topic(tags).Stalled = &seconds
	case semconv.GroupOffsetsAge:
		r.stalest = max(r.stalest, time.Duration(seconds*float64(time.Second)))
	}
}

func (r *rows) worstFirst() []groupRow {
	for key, b := range r.topics {
		g := r.groups[key[0]]
		g.Topics = append(g.Topics, topicRow{key[1], *b})
		g.add(b)
	}
	sorted := make([]groupRow, 0, len(r.groups))
	for _, id := range slices.Sorted(maps.Keys(r.groups)) {
		g := r.groups[id]
		slices.SortFunc(g.Topics, func(a, b topicRow) int { return cmp.Or(a.compare(&b.backlog), cmp.Compare(a.Topic, b.Topic)) })
		// The 0 of a topic that is caught up must not pass for the age of another's backlog.
		if value(g.LagTime) == 0 && slices.ContainsFunc(g.Topics, func(t topicRow) bool { return value(t.Lag) > 0 && t.LagTime == nil }) {
			g.LagTime, g.Stalled = nil, nil
		}
		sorted = append(sorted, *g)
	}
	slices.SortStableFunc(sorted, func(a, b groupRow) int { return a.compare(&b.backlog) })
	return sorted
}

// add takes in a topic: lags add up, and otherwise the worst counts.
func (b *backlog) add(topic *backlog) {
	if topic.Lag != nil {
		b.Lag = new(value(b.Lag) + *topic.Lag)
	}
	b.Unknowns += topic.Unknowns
	b.LagTime, b.Stalled = worse(b.LagTime, topic.LagTime, +1), worse(b.Stalled, topic.Stalled, +1)
	b.LossIn, b.Lead = worse(b.LossIn, topic.LossIn, -1), worse(b.Lead, topic.Lead, -1)
}

// worse returns the higher of the known values if sign is +1, and the lower if it is -1.
func worse[N int64 | float64](a, b *N, sign int) *N {
	if a == nil || b != nil && cmp.Compare(*b, *a) == sign {
		return b
	}
	return a
}

func value[N int64 | float64](n *N) N {
	if n == nil {
		return 0
	}
	return *n
}

// lost reports whether retention has deleted records that the group had not read.
func (b *backlog) lost() bool { return value(b.Lead) < 0 }

// timeLeft is the time until loss once a backlog has used half of its time, and until then infinite.
func (b *backlog) timeLeft() float64 {
	if value(b.Lag) == 0 || b.LossIn == nil || *b.LossIn > value(b.LagTime) {
		return math.Inf(1)
	}
	return *b.LossIn
}

// compare puts the worse first. Lag time counts in whole minutes, so that the
// seconds by which healthy groups differ do not shuffle them at each round.
func (b *backlog) compare(other *backlog) int {
	if b.lost() != other.lost() {
		return cmp.Compare(value(b.Lead), value(other.Lead))
	}
	return cmp.Or(
		cmp.Compare(b.timeLeft(), other.timeLeft()),
		cmp.Compare(int64(value(other.LagTime)/60), int64(value(b.LagTime)/60)),
		cmp.Compare(value(other.Lag), value(b.Lag)),
		cmp.Compare(other.Unknowns, b.Unknowns),
	)
}
