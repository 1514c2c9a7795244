package views

import (
	"slices"
	"strings"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// Essential returns a view for those who pay for each series. With it, a process
// that consumes three partitions and produces exports at most 60.
//
// It keeps the verdict, the metrics of KIP-225, 223, 1216, 180 and 1190, and all that the alerts
// and the rules for scaling read. The histograms of the rebalance callbacks keep their count
// and sum, and lose their buckets. It drops most other metrics of kafka-otel, also a watcher's
// series for each partition, and the status page has dashes in their place.
//
// It leaves alone the application's metrics, and those that otelkafka.WithMessagingMetrics
// and otelkafka.WithPipelineLatency have asked for, which come on top of the 60.
//
// Pass it to [sdkmetric.WithView], or use otlp.WithEssentialMetrics. The SDK makes a stream for each
// view that matches, so a view of yours that comes before this one keeps all the metrics that it
// matches. So would [JavaAgent]: use [EssentialJavaAgent] in place of the two.
func Essential() sdkmetric.View {
	aggregations := map[string]sdkmetric.Aggregation{}
	for _, m := range semconv.Catalogue() {
		switch {
		case isAskedFor(&m):
		case !isEssential(&m):
			aggregations[m.Name] = sdkmetric.AggregationDrop{}
		case m.Kind == semconv.Histogram && m.Group == "": // The buckets are our addition to the KIP.
			aggregations[m.Name] = sdkmetric.AggregationExplicitBucketHistogram{}
		}
	}
	return func(i sdkmetric.Instrument) (sdkmetric.Stream, bool) {
		aggregation, changed := aggregations[i.Name]
		stream := sdkmetric.Stream{Name: i.Name, Description: i.Description, Unit: i.Unit, Aggregation: aggregation}
		return stream, changed && isOurs(i)
	}
}

// EssentialJavaAgent returns a view that gives what [Essential] keeps the names of [JavaAgent].
func EssentialJavaAgent() sdkmetric.View {
	essential, agent := Essential(), JavaAgent()
	return func(i sdkmetric.Instrument) (sdkmetric.Stream, bool) {
		stream, changed := essential(i)
		// What is dropped keeps its name, which is how the SDK knows it for the stream of an earlier view.
		if _, dropped := stream.Aggregation.(sdkmetric.AggregationDrop); dropped {
			return stream, changed
		}
		if renamed, ok := agent(i); ok {
			renamed.Aggregation = stream.Aggregation
			return renamed, true
		}
		return stream, changed
	}
}

func isOurs(i sdkmetric.Instrument) bool {
	return strings.HasPrefix(i.Scope.Name, instrument.ScopePrefix)
}

// isAskedFor reports whether m exists only with an option, which would do nothing if m were dropped.
func isAskedFor(m *semconv.Metric) bool {
	return m.Package == "messaging" || m.Name == semconv.PipelineLatency
}

func isEssential(m *semconv.Metric) bool {
	if m.Package == "verdict" || slices.Contains([]int{180, 223, 225, 1190, 1216}, m.KIP) {
		return true
	}
	return slices.Contains([]string{
		// The alerts read these.
		semconv.RecordsCatchUpTime, semconv.GroupCatchUpTime, semconv.GroupOffsetsAge,

		// The rules for scaling read these.
		semconv.GroupConsumersNeeded, semconv.GroupMembers, semconv.GroupInputRate,
		semconv.GroupLagSum, semconv.GroupLagTime, semconv.GroupRecordsWithoutCommit,

		// Without these, the status page would pass a part of the lag, or of the work left, for the whole.
		semconv.RecordsLagTime, semconv.RecordsUncommitted, semconv.GroupUnknownPartitions,

		// The dashboard finds the groups by this.
		semconv.AssignedPartitions,
	}, m.Name)
}
