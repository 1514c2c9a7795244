// Package semconv defines the tags and the metrics that kafka-otel reports.
//
// Names are Kafka's own, so they keep the hyphens, capitals and milliseconds
// that OpenTelemetry's naming rules discourage. Every instrument, and the
// reference page docs/metrics.md, is built from [Catalogue].
package semconv

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
)

// The keys of the tags.
const (
	ClientIDKey  attribute.Key = "client-id"
	GroupIDKey   attribute.Key = "group-id"
	ThreadIDKey  attribute.Key = "thread-id"
	TopicKey     attribute.Key = "topic"
	PartitionKey attribute.Key = "partition"
	CallbackKey  attribute.Key = "callback"
	BrokerIDKey  attribute.Key = "broker-id"
	StateKey     attribute.Key = "state"
	ProtocolKey  attribute.Key = "protocol"
)

// The keys of the tags that only the verdict's metrics have. They are not reserved: on
// those metrics, an attribute of the application's with such a key gets the prefix "exported-".
const (
	ClusterIDKey      attribute.Key = "cluster-id"
	ProblemKey        attribute.Key = "problem"
	SeverityKey       attribute.Key = "problem-severity"
	EvidenceKey       attribute.Key = "evidence"
	ShortageKey       attribute.Key = "shortage"
	MemberIDKey       attribute.Key = "member-id"
	MemberClientIDKey attribute.Key = "member-client-id"
	MemberHostKey     attribute.Key = "member-host"
)

// Keys returns the key of every tag that kafka-otel reserves.
func Keys() []attribute.Key {
	return []attribute.Key{
		ClientIDKey, GroupIDKey, ThreadIDKey, TopicKey, PartitionKey,
		CallbackKey, BrokerIDKey, StateKey, ProtocolKey,
	}
}

// ClientID returns the client-id tag.
func ClientID(id string) attribute.KeyValue { return ClientIDKey.String(Text(id)) }

// GroupID returns the group-id tag.
func GroupID(id string) attribute.KeyValue { return GroupIDKey.String(Text(id)) }

// ThreadID returns the thread-id tag.
func ThreadID(id string) attribute.KeyValue { return ThreadIDKey.String(Text(id)) }

// Topic returns the topic tag.
func Topic(name string) attribute.KeyValue { return TopicKey.String(Text(name)) }

// Partition returns the partition tag, a decimal string as in Kafka.
func Partition(id int32) attribute.KeyValue { return PartitionKey.String(strconv.Itoa(int(id))) }

// BrokerID returns the broker-id tag, a decimal string.
func BrokerID(id int32) attribute.KeyValue { return BrokerIDKey.String(strconv.Itoa(int(id))) }

// State returns the state tag.
func State(state GroupState) attribute.KeyValue { return StateKey.String(string(state)) }

// Protocol returns the protocol tag.
func Protocol(protocol GroupProtocol) attribute.KeyValue { return ProtocolKey.String(string(protocol)) }

// Text makes s safe to export. Valid UTF-8 is kept as it is. Any other byte
// would fail a whole export or scrape, and becomes U+FFFD followed by its two
// hex digits, so that different names stay different.
func Text(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		out.WriteRune(r)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, "%02X", s[0])
		}
		s = s[size:]
	}
	return out.String()
}
