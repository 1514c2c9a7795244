package messaging

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/internal/conventions"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

const (
	// A client that meets new topics without end starts its subjects afresh once a minute, if it has more
	// than a few, and at once if it has the most. One with many partitions and no new ones keeps them all.
	fewSubjects, mostSubjects = 256, 10_000

	noPartition = -1
)

type subjectKey struct {
	operation *conventions.Operation
	topic     string // empty for none, or for several
	partition int32
}

// subject is what is the same for each operation of one kind on one topic or partition.
// It is built once, so that a record does not pay for it, and never changes.
type subject struct {
	operation *conventions.Operation
	spanName  string

	// forSampler has only the attributes that a sampler may go by, since the SDK copies them also
	// for a span that it drops. start is the span's kind, and then those.
	forSampler []attribute.KeyValue
	start      []trace.SpanStartOption

	// The metrics have no partition, since the SDK never forgets a synchronous series.
	counted, timed []attribute.KeyValue
	counting       []metric.AddOption
	timing         []metric.RecordOption
}

func (c *Client) subject(operation *conventions.Operation, topic string, partition int32) *subject {
	key := subjectKey{operation, topic, partition}
	c.mu.RLock()
	s := c.subjects[key]
	c.mu.RUnlock()
	if s != nil {
		return s
	}
	s = c.newSubject(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := len(c.subjects); n >= mostSubjects || n >= fewSubjects && time.Since(c.clearedAt) >= time.Minute {
		clear(c.subjects)
		c.clearedAt = time.Now()
	}
	c.subjects[key] = s
	return s
}

func (c *Client) newSubject(key subjectKey) *subject {
	operation, topic := key.operation, semconv.Text(key.topic)
	common := []attribute.KeyValue{conventions.System.String(conventions.Kafka), conventions.OperationName.String(operation.Name)}
	if topic != "" {
		common = append(common, conventions.Topic.String(topic))
	}
	kind := trace.SpanKindProducer
	if operation != &conventions.Send {
		kind, common = trace.SpanKindConsumer, append(common, c.group()...)
	}
	typed := append(slices.Clip(common), conventions.OperationType.String(operation.Type))

	s := &subject{operation: operation, spanName: strings.TrimSpace(operation.Name + " " + topic)}
	s.counted, s.timed = slices.Concat(c.cfg.Attributes, common), slices.Concat(c.cfg.Attributes, typed)
	if operation == &conventions.Process {
		s.timed = s.counted // Its histogram has only one type of operation.
	}
	if c.Measures() {
		if !c.metrics.room.Admit(attribute.NewSet(slices.Clone(s.counted)...)) {
			s.counted, s.timed = overflowOf(s.counted), overflowOf(s.timed)
		}
		s.counting, s.timing = []metric.AddOption{metric.WithAttributes(s.counted...)}, []metric.RecordOption{metric.WithAttributes(s.timed...)}
	}
	if key.partition >= 0 {
		typed = append(typed, partitionOf(key.partition))
	}
	s.forSampler, s.start = typed, []trace.SpanStartOption{trace.WithSpanKind(kind), trace.WithAttributes(typed...)}
	return s
}

// overflowOf keeps only the attributes that have few values.
func overflowOf(attributes []attribute.KeyValue) []attribute.KeyValue {
	few := slices.DeleteFunc(slices.Clone(attributes), func(kv attribute.KeyValue) bool {
		return kv.Key != conventions.System && kv.Key != conventions.OperationName && kv.Key != conventions.OperationType
	})
	return append(few, instrument.Overflow())
}

func (c *Client) group() []attribute.KeyValue {
	if c.cfg.GroupID == "" {
		return nil
	}
	return []attribute.KeyValue{conventions.Group.String(semconv.Text(c.cfg.GroupID))}
}

func partitionOf(number int32) attribute.KeyValue {
	return conventions.Partition.String(strconv.Itoa(int(number)))
}

func withError(attributes []attribute.KeyValue, errorType string) metric.MeasurementOption {
	return metric.WithAttributes(append(slices.Clip(attributes), conventions.ErrorType.String(errorType))...)
}
