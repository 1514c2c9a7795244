//go:build cgo

package otelconfluent

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// A handle has one fetch size for all partitions, so a peek takes as many of
// them as fit into the bytes that a refresh may read from a broker.
const (
	peekBudget = 1 << 20
	peekSize   = 16 << 10
)

// settings are the parts of a ConfigMap that the metrics depend on.
type settings struct {
	clientID, groupID string
	readCommitted     bool
	eventsChannel     bool
	eager             bool
	reset             fetch.Offset // where a partition with no valid offset begins
}

func readSettings(cfg kafka.ConfigMap) settings {
	text := func(key string) string {
		topicDefaults, _ := cfg["default.topic.config"].(kafka.ConfigMap)
		// librdkafka takes a topic's setting with the prefix "topic." too.
		for _, value := range []kafka.ConfigValue{topicDefaults[key], topicDefaults["topic."+key], cfg[key], cfg["topic."+key]} {
			if value != nil {
				return fmt.Sprint(value)
			}
		}
		return ""
	}
	s := settings{
		clientID: cmp.Or(text("client.id"), "rdkafka"), groupID: text("group.id"),
		readCommitted: !strings.EqualFold(text("isolation.level"), "read_uncommitted"),
		eventsChannel: text("go.events.channel.enable") == "true",
		eager:         !strings.EqualFold(text("group.protocol"), "consumer") && !strings.Contains(text("partition.assignment.strategy"), "cooperative"),
	}
	switch strings.ToLower(text("auto.offset.reset")) {
	case "smallest", "earliest", "beginning":
		s.reset = fetch.Earliest()
	case "largest", "latest", "end", "":
		s.reset = fetch.Latest()
	}
	return s
}

// position converts an offset that the application assigns or seeks to.
func (s settings) position(offset kafka.Offset) fetch.Offset {
	if s.reset == fetch.Earliest() {
		return consumer.Bounded(int64(offset))
	}
	return consumer.Symbolic(int64(offset))
}

// lookUpConfig keeps how the application connects, and nothing that would join
// its group, commit, create a topic, or reach its logs, statistics and plugins.
func lookUpConfig(cfg kafka.ConfigMap) kafka.ConfigMap {
	own := kafka.ConfigMap{}
	for key, value := range cfg {
		switch key {
		case "group.instance.id", "debug", "plugin.library.paths", "default.topic.config", "auto.commit.enable",
			"fetch.message.max.bytes", "receive.message.max.bytes", "client.rack",
			"topic.auto.offset.reset", "topic.enable.auto.commit", "topic.auto.commit.enable":
		default:
			if !strings.HasPrefix(key, "go.") {
				own[key] = value
			}
		}
	}
	maps.Copy(own, kafka.ConfigMap{
		"enable.auto.commit": false, "enable.auto.offset.store": false, "allow.auto.create.topics": false,
		"statistics.interval.ms": 0, "enable.metrics.push": false, "log_level": 0,
		"reconnect.backoff.ms": 100, "reconnect.backoff.max.ms": 1000,

		// ListOffsets goes by cached leaders, which DescribeTopics does not renew.
		"metadata.max.age.ms": 4000,

		// A peek stops at its first record, or at the end of the log.
		"enable.partition.eof": true, "auto.offset.reset": "error", "queued.min.messages": 1, "fetch.queue.backoff.ms": 100,
		"fetch.min.bytes": 1, "fetch.wait.max.ms": 10,
		"message.max.bytes": 1_000_000, "fetch.max.bytes": peekBudget, "max.partition.fetch.bytes": peekSize,
	})
	return own
}
