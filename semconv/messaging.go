package semconv

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/internal/conventions"
)

// The names of OpenTelemetry's own messaging metrics, which otelkafka.WithMessagingMetrics adds.
const (
	MessagingSentMessages      = "messaging.client.sent.messages"
	MessagingConsumedMessages  = "messaging.client.consumed.messages"
	MessagingOperationDuration = "messaging.client.operation.duration"
	MessagingProcessDuration   = "messaging.process.duration"
)

// MessagingSchemaURL names the version of OpenTelemetry's conventions that those metrics and all spans follow.
const MessagingSchemaURL = conventions.SchemaURL

func messagingMetrics() []Metric {
	const unitMessages = "{message}"
	ours := origin{pkg: "messaging"}
	tags := func(more ...attribute.Key) [][]attribute.Key {
		return [][]attribute.Key{append([]attribute.Key{conventions.System, conventions.OperationName, conventions.Topic}, more...)}
	}
	duration := func(name string, tags [][]attribute.Key, description string) Metric {
		m := ours.histogram(name, []float64{0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10}, tags, description)
		m.Unit = unitSeconds
		return m
	}
	return []Metric{
		ours.counter(MessagingSentMessages, unitMessages, tags(conventions.ErrorType), "Records that a producer has tried to send, failures included, but none that it refused at once."),
		ours.counter(MessagingConsumedMessages, unitMessages, tags(conventions.Group), "Records handed over to the application."),
		duration(MessagingOperationDuration, tags(conventions.OperationType, conventions.Group, conventions.ErrorType),
			"Time from a record's send to its outcome, or that of a poll or a commit."),
		duration(MessagingProcessDuration, tags(conventions.Group, conventions.ErrorType), "Time of one call of a handler, for a record or a batch."),
	}
}
