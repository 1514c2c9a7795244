package consumer

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

// The settings that decide when a topic deletes records.
const (
	retentionTimeKey  = "retention.ms"
	retentionBytesKey = "retention.bytes"
	policyKey         = "cleanup.policy"
	timestampTypeKey  = "message.timestamp.type"
)

// ConfigKeys returns the settings to ask for.
func ConfigKeys() []string {
	return []string{retentionTimeKey, retentionBytesKey, policyKey, timestampTypeKey}
}

// Configs gathers the topics of a DescribeConfigs response.
type Configs struct {
	ByTopic map[string]fetch.TopicConfig
	Failure
}

// Add takes a topic's error code, the client's error for that code, and its settings.
func (c *Configs) Add(topic string, code int16, err error, settings map[string]string) {
	c.Needs = lookup.DescribeConfigs
	if c.Note(topic, code, err) {
		return
	}
	ms, timeErr := limit(settings[retentionTimeKey], retentionTimeKey, math.MaxInt64/int64(time.Millisecond))
	// Some services that speak Kafka's protocol have no limit on size to tell of.
	bytes, bytesErr := limit(cmp.Or(settings[retentionBytesKey], "-1"), retentionBytesKey, math.MaxInt64-1)
	if err := cmp.Or(timeErr, bytesErr); err != nil {
		c.Note(topic, -1, err)
		return
	}
	config := fetch.TopicConfig{
		Compacted:  strings.Contains(settings[policyKey], "compact"),
		AppendTime: settings[timestampTypeKey] == "LogAppendTime",
	}
	if strings.Contains(settings[policyKey], "delete") {
		config.RetentionTime, config.RetentionBytes = time.Duration(ms)*time.Millisecond, bytes
	}
	if c.ByTopic == nil {
		c.ByTopic = map[string]fetch.TopicConfig{}
	}
	c.ByTopic[topic] = config
}

// limit returns 0 for no limit, which people write as -1 or as the highest
// number, and 1 for a limit of 0.
func limit(text, key string, highest int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", key, err)
	}
	if n < 0 || n > highest {
		return 0, nil
	}
	return max(n, 1), nil
}
