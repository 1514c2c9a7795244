package peers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/attribute"
	pinned "go.opentelemetry.io/otel/semconv/v1.44.0"
	"go.opentelemetry.io/otel/semconv/v1.44.0/messagingconv"

	"github.com/kafkaotel/kafka-otel/internal/conventions"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestTheTableIsThatOfThePinnedVersion(t *testing.T) {
	assert.Equal(t, pinned.SchemaURL, semconv.MessagingSchemaURL)
	for ours, theirs := range map[attribute.Key]attribute.Key{
		conventions.OperationName: pinned.MessagingOperationNameKey,
		conventions.Topic:         pinned.MessagingDestinationNameKey,
		conventions.Partition:     pinned.MessagingDestinationPartitionIDKey,
		conventions.Group:         pinned.MessagingConsumerGroupNameKey,
		conventions.ClientID:      pinned.MessagingClientIDKey,
		conventions.BatchSize:     pinned.MessagingBatchMessageCountKey,
		conventions.Offset:        pinned.MessagingKafkaOffsetKey,
		conventions.Tombstone:     pinned.MessagingKafkaMessageTombstoneKey,
	} {
		assert.Equal(t, theirs, ours)
	}
	for ours, theirs := range map[attribute.KeyValue]attribute.KeyValue{
		conventions.System.String(conventions.Kafka):               pinned.MessagingSystemKafka,
		conventions.ErrorType.String(conventions.OtherError):       pinned.ErrorTypeOther,
		conventions.OperationType.String(conventions.Send.Type):    pinned.MessagingOperationTypeSend,
		conventions.OperationType.String(conventions.Poll.Type):    pinned.MessagingOperationTypeReceive,
		conventions.OperationType.String(conventions.Process.Type): pinned.MessagingOperationTypeProcess,
		conventions.OperationType.String(conventions.Commit.Type):  pinned.MessagingOperationTypeSettle,
	} {
		assert.Equal(t, theirs, ours)
	}
}

func TestTheCatalogueHasTheFourMetrics(t *testing.T) {
	units := map[string]string{}
	for _, m := range semconv.Catalogue() {
		if m.Package == "messaging" {
			units[m.Name] = m.Unit
		}
	}
	want := map[string]string{}
	for _, m := range []interface {
		Name() string
		Unit() string
	}{messagingconv.ClientSentMessages{}, messagingconv.ClientConsumedMessages{}, messagingconv.ClientOperationDuration{}, messagingconv.ProcessDuration{}} {
		want[m.Name()] = m.Unit()
	}
	assert.Equal(t, want, units)
}
