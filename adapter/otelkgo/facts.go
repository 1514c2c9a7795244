package otelkgo

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/internal/signs"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// describer returns what adds this client's own facts to the verdict.
func (o *observer) describer(cl *kgo.Client) func(c *verdict.Client, now time.Time) {
	// By default the client commits the records of a poll only once the next has begun.
	commitsAtPoll := o.group != nil && !option[bool](cl, kgo.DisableAutoCommit) && !option[bool](cl, kgo.GreedyAutoCommit) && !option[bool](cl, kgo.AutoCommitMarks)
	var promise signs.Rest
	return func(c *verdict.Client, now time.Time) {
		hooked := o.hooked.Load()
		c.Consumer.Polls = c.Consumer.Polls || hooked && o.polls.Load() == 0
		c.Adapter.CommitsAtPoll, c.Adapter.CommitsUnseen = commitsAtPoll, !hooked
		if output := o.output.Load(); output != nil {
			// No hook follows a promise. But ours comes just before it, and the client counts the record until just after it.
			buffered := cl.BufferedProduceRecords()
			accepted, ended := output.Counts()
			c.Adapter.HeldSince = promise.Look(uint64(ended), buffered > accepted-ended, now)
		}
	}
}

// explain finds a promise by the client's function that calls it, since no code of ours is around it.
func explain(p *verdict.Problem, leads *journal.Leads) {
	if p.HoldsProducer {
		leads.Clue = stack.Inside("in the promise", "/kgo.(*Client).finishRecordPromise")
	}
}

// subscription is for [fetch.Source].
func (o *observer) subscription(cl *kgo.Client) func() (topics []string, reads bool) {
	byPattern := option[bool](cl, kgo.ConsumeRegex)
	return func() ([]string, bool) {
		if !o.consumes.Load() {
			return nil, false
		}
		topics := cl.GetConsumeTopics()
		return topics, byPattern || len(topics) > 0
	}
}
