// Package views renames kafka-otel's metrics as they are exported, or keeps only the essential ones.
package views

import (
	"strings"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// JavaAgent returns a view that gives the consumer and producer metrics the names that the
// OpenTelemetry Java agent emits, so that its dashboards work on Go services:
// records-lag becomes kafka.consumer.records_lag, and tasks-revoked-latency-max
// becomes kafka.consumer.partition_revoked_latency_max. Like the agent's, they
// have no unit. Metrics that the Java clients lack keep their names.
//
// Pass it to [sdkmetric.WithView], or use otlp.WithJavaAgentNames.
func JavaAgent() sdkmetric.View {
	names := map[string]string{}
	for _, m := range semconv.Catalogue() {
		client, _, _ := strings.Cut(m.Group, "-")
		if m.KIP == 1216 { // The Java consumer has the callbacks too.
			client = "consumer"
		}
		if client != "consumer" && client != "producer" {
			continue
		}
		name := "kafka." + client + "." + strings.ReplaceAll(strings.Replace(m.Name, "tasks-", "partition-", 1), "-", "_")
		names[m.Name] = name
		// A histogram goes with its gauges.
		names[strings.TrimSuffix(m.Name, "-avg")] = strings.TrimSuffix(name, "_avg")
	}
	return func(i sdkmetric.Instrument) (sdkmetric.Stream, bool) {
		name, renamed := names[i.Name]
		return sdkmetric.Stream{Name: name, Description: i.Description}, renamed && isOurs(i)
	}
}
