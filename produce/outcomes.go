package produce

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// outcomes is a Tracker as [config.Outcomes], which keeps those calls out of the API.
type outcomes struct{ t *Tracker }

func (c outcomes) Finished(o config.Outcome) {
	t := c.t
	t.mu.Lock()
	if o.WasPending {
		t.finished += int64(1 + o.More)
	}
	t.count(&o)
	t.mu.Unlock()
	t.publish(&o)
}

func (c outcomes) Withdrawn() {
	c.t.mu.Lock()
	defer c.t.mu.Unlock()
	c.t.finished++
}

func (c outcomes) Counts() (accepted, ended int64) {
	c.t.mu.Lock()
	defer c.t.mu.Unlock()
	return c.t.set.Config.Pending.Added(), c.t.finished
}

// count adds an outcome to the totals. It is called under the lock.
func (t *Tracker) count(o *config.Outcome) {
	topic, records := t.topics.Use(o.Topic), int64(1+o.More)
	topic.sent += records
	topic.acknowledged = topic.acknowledged || !o.Unacknowledged
	switch {
	case o.Err != nil:
		topic.failed += records
	case !o.Unacknowledged:
		topic.bytes += int64(max(o.Bytes, 0))
	}
	switch replaced := t.owner != t; {
	case replaced && o.Err != nil:
		topic.inherited.sent += records
		topic.inherited.failed += records
	case replaced:
		topic.inherited.sent += records
	case o.Err != nil:
		topic.failure = report.Failure{Err: o.Err, At: time.Now()}
	}
}

// publish is the part of an outcome that calls the application's code, and so comes after the lock.
func (t *Tracker) publish(o *config.Outcome) {
	if o.Unacknowledged {
		t.warning.give(&t.set.Config)
	}
	if t.messaging != nil && !o.Unsent {
		for range 1 + o.More {
			t.messaging.Sent(o.Topic, o.Err)
		}
	}
}
