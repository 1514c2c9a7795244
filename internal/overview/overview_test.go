package overview

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestAGroupIsAsBadAsItsWorstTopic(t *testing.T) {
	of := func(topics ...GroupBacklog) GroupBacklog {
		var g Group
		for i, topic := range topics {
			g.Topics = append(g.Topics, &GroupTopic{Topic: fmt.Sprint(i), GroupBacklog: topic})
		}
		g.sumTopics()
		return g.GroupBacklog
	}
	caughtUp := GroupBacklog{Backlog{Lag: Of(0), LagTime: Of(0), LossIn: Of(900), Stalled: Of(0), Lead: Of(7)}, 0}
	behind := GroupBacklog{Backlog{Lag: Of(5), LagTime: Of(60), LossIn: Of(840), Stalled: Of(9), Lead: Of(50)}, 1}
	assert.Equal(t, GroupBacklog{Backlog{Lag: Of(10), LagTime: Of(60), LossIn: Of(840), Stalled: Of(9), Lead: Of(7)}, 5},
		of(caughtUp, behind, behind, GroupBacklog{Unknowns: 3}))
	assert.False(t, of(caughtUp, GroupBacklog{Backlog: Backlog{Lag: Of(5)}}).LagTime.Known, "a backlog of unknown age is not 0 s old")
}

func TestOneOffsetThatAConsumerHasMissedIsNoKnownLoss(t *testing.T) {
	assert.Equal(t, Absent, (&Partition{Backlog: Backlog{Lead: Of(-1), LossIn: Of(0)}}).LossText())
	assert.Equal(t, "LOST", (&Partition{Backlog: Backlog{Lead: Of(-2), LossIn: Of(0)}}).LossText())
}

func TestADescriptionTellsWhichMetricItIs(t *testing.T) {
	for _, m := range semconv.Catalogue() {
		if places[m.Name] != nil {
			assert.Equal(t, m.Name, definitions()[m.Description].Name)
		}
	}
}

func TestSeriesThatTheSDKHasFoldedAreNoRow(t *testing.T) {
	reader := NewReader(0)
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader.SDK), sdkmetric.WithCardinalityLimit(3)).Meter(instrument.ScopePrefix + "fetch")
	lag, err := meter.Int64Gauge(semconv.RecordsLag)
	require.NoError(t, err)
	for p := range int32(5) {
		lag.Record(t.Context(), 1, metric.WithAttributes(semconv.Topic("t"), semconv.Partition(p)))
	}
	r, err := reader.Read()
	require.NoError(t, err)
	assert.Len(t, r.Partitions, 2)
	assert.Equal(t, []Problem{{Step: "metrics", Text: "Some rows are missing: give the MeterProvider sdkmetric.WithCardinalityLimit(0)"}}, r.Problems)
}

func TestAGroupHasARateOnlyIfAllItsTopicsHave(t *testing.T) {
	of := func(hidden int64, topics ...Rates) Rates {
		g := Group{GroupBacklog: GroupBacklog{Unknowns: hidden}}
		for i, rates := range topics {
			g.Topics = append(g.Topics, &GroupTopic{Topic: fmt.Sprint(i), Rates: rates})
		}
		g.sumTopics()
		return g.Rates
	}
	known := Rates{Of(0.1), Of(7)}
	assert.Equal(t, Rates{Of(0.3), Of(21)}, of(0, known, known, known))
	assert.Equal(t, Rates{CommitRate: Of(7)}, of(0, known, Rates{CommitRate: Of(0)}))
	assert.Equal(t, Rates{}, of(1, known), "a right hides one of its topics")
	assert.Equal(t, Rates{}, of(0))
}
