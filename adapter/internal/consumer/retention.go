package consumer

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// The settings that decide when a topic deletes records by age.
const (
	retentionKey = "retention.ms"
	policyKey    = "cleanup.policy"
)

// RetentionKeys returns the settings to ask for.
func RetentionKeys() []string { return []string{retentionKey, policyKey} }

// Retentions gathers the topics of a DescribeConfigs response.
type Retentions struct {
	ByTopic map[string]time.Duration
	Failure
}

// Add takes a topic's error code, the client's error for that code, and its settings.
func (r *Retentions) Add(topic string, code int16, err error, settings map[string]string) {
	if r.Note(topic, code, err) {
		return
	}
	ms, err := strconv.ParseInt(settings[retentionKey], 10, 64)
	if err != nil {
		r.Note(topic, -1, fmt.Errorf("%s: %w", retentionKey, err))
		return
	}
	if r.ByTopic == nil {
		r.ByTopic = map[string]time.Duration{}
	}
	// People write "for ever" as the highest number, too.
	if ms < 0 || ms > math.MaxInt64/int64(time.Millisecond) || !strings.Contains(settings[policyKey], "delete") {
		r.ByTopic[topic] = -1
		return
	}
	r.ByTopic[topic] = max(time.Duration(ms)*time.Millisecond, 1)
}
