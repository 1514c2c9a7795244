//go:build cgo

package otelconfluent

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
)

// A handle has one fetch size for all partitions, so a peek takes as many of
// them as fit into the bytes that a refresh may read from a broker.
const peekSize = 16 << 10

// fetchPace is the least time that one of a peek's fetches takes. librdkafka fetches
// until it has a record, and only time can stop it in a run of aborted ones.
const fetchPace = 10 * time.Millisecond

// queuePause is how long librdkafka leaves off fetching after it has queued anything,
// a marker too. It is the time that a peek has to stop before another batch is fetched.
const queuePause = 30 * time.Millisecond

// settings are the parts of a ConfigMap that the metrics depend on.
type settings struct {
	clientID, groupID string
	brokers           []string
	readCommitted     bool
	eventsChannel     bool
	eager             bool
	autoCommit        bool
	timeout           time.Duration // for connecting, and a request
	reset             fetch.Offset  // where a partition with no valid offset begins
}

// settingOf returns the setting that has keys as its names, or "". librdkafka takes a topic's with the prefix "topic." too.
func settingOf(cfg kafka.ConfigMap, keys ...string) string {
	topicDefaults, _ := cfg["default.topic.config"].(kafka.ConfigMap)
	for _, from := range []kafka.ConfigMap{topicDefaults, cfg} {
		for _, prefix := range []string{"", "topic."} {
			for _, key := range keys {
				if value := from[prefix+key]; value != nil {
					return fmt.Sprint(value)
				}
			}
		}
	}
	return ""
}

func readSettings(cfg kafka.ConfigMap) settings {
	text := func(key string) string { return settingOf(cfg, key) }
	s := settings{
		clientID: cmp.Or(text("client.id"), "rdkafka"), groupID: text("group.id"),
		brokers:       strings.FieldsFunc(cmp.Or(text("bootstrap.servers"), text("metadata.broker.list")), func(r rune) bool { return r == ',' || r == ' ' }),
		readCommitted: !strings.EqualFold(text("isolation.level"), "read_uncommitted"),
		eventsChannel: text("go.events.channel.enable") == "true",
		eager:         !strings.EqualFold(text("group.protocol"), "consumer") && !strings.Contains(text("partition.assignment.strategy"), "cooperative"),
	}
	s.autoCommit, _ = strconv.ParseBool(strings.ToLower(cmp.Or(text("enable.auto.commit"), "true"))) // librdkafka has checked it.
	for key, fallback := range map[string]string{"socket.connection.setup.timeout.ms": "30000", "socket.timeout.ms": "60000"} {
		ms, _ := strconv.Atoi(cmp.Or(text(key), fallback)) // librdkafka has checked it.
		s.timeout += time.Duration(ms) * time.Millisecond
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
			"fetch.message.max.bytes", "client.rack",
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
		"reconnect.backoff.ms": 250, "reconnect.backoff.max.ms": 1000,

		// ListOffsets goes by cached leaders, which DescribeTopics does not renew.
		"metadata.max.age.ms": 4000,

		// A peek stops at its first record, or at the end of the log.
		"enable.partition.eof": true, "auto.offset.reset": "error", "queued.min.messages": 1, "fetch.queue.backoff.ms": int(queuePause.Milliseconds()),
		"max.partition.fetch.bytes": peekSize,

		// No fetch reaches this size, so the broker holds each for the whole wait.
		"fetch.min.bytes": 100_000_000, "fetch.wait.max.ms": int(fetchPace.Milliseconds()),
	})
	return own
}
