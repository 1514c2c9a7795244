package overview

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// definitions has each metric under its name and under its description. A View renames a metric for
// every reader, as views.JavaAgent does, and keeps the description. Only the tables depend on this.
var definitions = sync.OnceValue(func() map[string]semconv.Metric {
	found := map[string]semconv.Metric{}
	for _, m := range semconv.Catalogue() {
		found[m.Name], found[m.Description] = m, m
	}
	return found
})

// tags are those of one series.
type tags struct {
	Client
	thread, topic, partition, callback, protocol, state string
	folded                                              bool
}

func parseTags(set *attribute.Set) (t tags) {
	for iter := set.Iter(); iter.Next(); {
		switch tag := iter.Attribute(); tag.Key {
		case semconv.ClientIDKey:
			t.ID = tag.Value.AsString()
		case semconv.GroupIDKey:
			t.Group = tag.Value.AsString()
		case semconv.ThreadIDKey:
			t.thread = tag.Value.AsString()
		case semconv.TopicKey:
			t.topic = tag.Value.AsString()
		case semconv.PartitionKey:
			t.partition = tag.Value.AsString()
		case semconv.CallbackKey:
			t.callback = tag.Value.AsString()
		case semconv.ProtocolKey:
			t.protocol = tag.Value.AsString()
		case semconv.StateKey:
			t.state = tag.Value.AsString()
		case semconv.BrokerIDKey:
		case "otel.metric.overflow":
			t.folded = true
		default:
			t.Attributes += fmt.Sprintf(",%s=%v", tag.Key, tag.Value.AsInterface())
		}
	}
	t.Attributes = strings.TrimPrefix(t.Attributes, ",")
	return t
}

func gather(collected *metricdata.ResourceMetrics, now time.Time, limit time.Duration) *Reading {
	ts := new(tables)
	for _, scope := range collected.ScopeMetrics {
		if !strings.HasPrefix(scope.Scope.Name, instrument.ScopePrefix) {
			continue
		}
		for _, m := range scope.Metrics {
			definition, named := definitions()[m.Name]
			if !named {
				definition = definitions()[m.Description]
			}
			switch data := m.Data.(type) {
			case metricdata.Gauge[int64]:
				addPoints(ts, &definition, data.DataPoints)
			case metricdata.Gauge[float64]:
				addPoints(ts, &definition, data.DataPoints)
			case metricdata.Sum[int64]:
				addPoints(ts, &definition, data.DataPoints)
			}
		}
	}
	service, _ := collected.Resource.Set().Value("service.name")
	r := ts.reading(min(usualWait, verdict.Limits{StuckAfter: cmp.Or(limit, verdict.DefaultStuckAfter)}.Notice()))
	r.Time, r.Service = now, strings.TrimPrefix(service.AsString(), "unknown_service:")
	return r
}

func addPoints[N int64 | float64](ts *tables, m *semconv.Metric, points []metricdata.DataPoint[N]) {
	place := places[m.Name]
	if place == nil {
		return
	}
	t := new(tags)
	for i := range points {
		value := float64(points[i].Value)
		if m.Unit == "ms" {
			value /= 1000
		}
		if *t = parseTags(&points[i].Attributes); t.folded {
			ts.cut = append(ts.cut, m.Name)
		} else {
			place(ts, t, Of(rounded(value)))
		}
	}
}
