package overview

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/journal"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// Evidence is where a problem is, what was found there, and what to do. Its texts are printable, but for Group and Topic.
type Evidence struct {
	Group     *string `json:"group"`
	Topic     *string `json:"topic"`
	Partition Value   `json:"partition"`
	Offset    Value   `json:"offset"`
	Owner     *Owner  `json:"owner,omitempty"`

	Since time.Time `json:"since,omitzero"`
	Ended time.Time `json:"ended,omitzero"`

	Error     string    `json:"error,omitempty"`
	ErrorTime time.Time `json:"error_time,omitzero"`

	Line      string    `json:"line,omitempty"`
	Stack     string    `json:"stack,omitempty"`
	StackTime time.Time `json:"stack_time,omitzero"`

	Next string `json:"next,omitempty"`
	Skip string `json:"skip,omitempty"`
}

// Owner is the member of a group that has a partition.
type Owner struct {
	Member string `json:"member_id"`
	Client string `json:"client_id"`
	Host   string `json:"host"`
}

func ownerOf(o *verdict.Owner) *Owner {
	if o == nil {
		return nil
	}
	return &Owner{o.Member, o.Client, o.Host}
}

// String gives o as printable text.
func (o *Owner) String() string {
	if o.Host == "" {
		return words.Name(o.Member)
	}
	return words.Name(o.Member) + " on " + words.Printable(o.Host)
}

func evidenceOf(e *journal.Entry) Evidence {
	exact := func(t time.Time) time.Time { return t.Round(time.Millisecond) }
	evidence := Evidence{
		Owner: ownerOf(e.Owner), Since: exact(e.Began), Ended: exact(e.Ended), Error: e.Error, ErrorTime: exact(e.ErrorAt),
		Line: e.Stack.Line, Stack: e.Stack.Text, StackTime: exact(e.StackAt), Skip: e.Skip(),
	}
	if e.Subject.Watched || e.Subject.Group != "" {
		evidence.Group = new(e.Subject.Group)
	}
	if e.Topic != "" {
		evidence.Topic = new(e.Topic)
		evidence.Partition, evidence.Offset = Value{float64(max(e.Partition, 0)), e.Partition >= 0}, Value{float64(max(e.Offset, 0)), e.Offset >= 0}
	}
	if e.Ended.IsZero() {
		evidence.Next = advice.Next(e.Problem)
	}
	return evidence
}

// Place gives the record as printable text, such as "orders/3, offset 17". It is empty for a problem that is nowhere in particular.
func (e *Evidence) Place() string {
	if e.Topic == nil {
		return ""
	}
	place := (&Partition{Topic: *e.Topic, Number: e.Partition}).Name()
	if e.Offset.Known {
		place += ", offset " + e.Offset.Format(0)
	}
	return place
}
