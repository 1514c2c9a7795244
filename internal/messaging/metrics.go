package messaging

import (
	"context"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/conventions"
)

// Sent counts a record whose send has had its outcome.
func (c *Client) Sent(topic string, err error) {
	if !c.Measures() {
		return
	}
	if s := c.subject(&conventions.Send, topic, noPartition); err == nil {
		c.metrics.sent.Add(context.Background(), 1, s.counting...)
	} else {
		c.metrics.sent.Add(context.Background(), 1, withError(s.counted, c.errorType(err)))
	}
}

// Consumed counts records that the application was handed.
func (c *Client) Consumed(topic string, records int) {
	if c.Measures() && records > 0 {
		c.metrics.consumed.Add(context.Background(), int64(records), c.subject(&conventions.Poll, topic, noPartition).counting...)
	}
}

// Polled records a poll. topic is empty unless all its records are of one.
func (c *Client) Polled(topic string, took time.Duration, err error) {
	if c.Measures() {
		c.recordDuration(context.Background(), c.subject(&conventions.Poll, topic, noPartition), took, c.errorType(err))
	}
}

// Commit begins a commit that the application waits for. It has no span.
func (c *Client) Commit(ctx context.Context) Operation {
	if !c.Measures() {
		return Operation{}
	}
	return Operation{client: c, subject: c.subject(&conventions.Commit, "", noPartition), ctx: ctx, began: time.Now()}
}

func (c *Client) recordDuration(ctx context.Context, s *subject, took time.Duration, errorType string) {
	histogram := c.metrics.operation
	if s.operation == &conventions.Process {
		histogram = c.metrics.process
	}
	if errorType == "" {
		histogram.Record(ctx, took.Seconds(), s.timing...)
	} else {
		histogram.Record(ctx, took.Seconds(), withError(s.timed, errorType))
	}
}
