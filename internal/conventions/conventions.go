// Package conventions is the one table of what kafka-otel takes from OpenTelemetry's
// semantic conventions for messaging. A test holds it equal to the version named here.
package conventions

import "go.opentelemetry.io/otel/attribute"

// SchemaURL pins the conventions. 1.44.0 is the last version with messaging.system
// and messaging.kafka.*, which are the keys that the Java agent sends.
const SchemaURL = "https://opentelemetry.io/schemas/1.44.0"

// The keys.
const (
	System        attribute.Key = "messaging.system"
	OperationName attribute.Key = "messaging.operation.name"
	OperationType attribute.Key = "messaging.operation.type"
	Topic         attribute.Key = "messaging.destination.name"
	Partition     attribute.Key = "messaging.destination.partition.id"
	Group         attribute.Key = "messaging.consumer.group.name"
	ClientID      attribute.Key = "messaging.client.id"
	BatchSize     attribute.Key = "messaging.batch.message_count"
	Offset        attribute.Key = "messaging.kafka.offset"
	Tombstone     attribute.Key = "messaging.kafka.message.tombstone"
	ErrorType     attribute.Key = "error.type"
)

// Values that the conventions fix.
const (
	Kafka      = "kafka"  // of System
	OtherError = "_OTHER" // of ErrorType
)

// Operation is a value of OperationName, which is Kafka's word, with that of OperationType.
type Operation struct{ Name, Type string }

// The operations.
var (
	Send    = Operation{"send", "send"}
	Poll    = Operation{"poll", "receive"}
	Process = Operation{"process", "process"}
	Commit  = Operation{"commit", "settle"}
)
