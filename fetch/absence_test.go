package fetch_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestAbsence(t *testing.T) {
	bubble(t, "a topic without an id loses partitions", func(t *testing.T) {
		reported := testkit.ExpectErrors(t, "no such partition")
		m := newModel(&log{}, &log{end: 4}, &log{end: 4})
		m.id = 0
		c := track(t, m.source())
		c.assignAt(0, 4, 4)
		m.change(func() { m.logs = map[int32]*log{0: {end: 3}} })
		pass(4 * interval)
		for _, p := range c.Collect() {
			assert.Contains(t, []string{"", "0"}, p.Tag(semconv.PartitionKey), p)
		}
		c.expect(semconv.RecordsLag, 3)
		c.expect(semconv.OffsetsAge, 0)
		assert.Len(t, reported.Containing("no such partition"), 1)
	})

	bubble(t, "a topic's lag is not a part of its sum", func(t *testing.T) {
		testkit.ExpectErrors(t, "broker 1")
		m := newModel(&log{end: 10}, &log{end: 10, leader: 1})
		c := track(t, m.source(), otelkafka.WithPartitionTag(false))
		c.assignAt(0, 0)
		m.change(func() { m.delay[1] = time.Hour })
		pass(3 * interval)
		c.expect(semconv.RecordsLag, 20)
		pass(interval)
		c.expect(semconv.RecordsLag)
	})

	bubble(t, "a stall lasts while look-ups fail", func(t *testing.T) {
		testkit.ExpectErrors(t, "broker 0")
		m := newModel(&log{end: 10})
		c := track(t, m.source())
		c.assignAt(5)
		pass(interval)
		m.change(func() { m.delay[0] = time.Hour })
		pass(10 * time.Minute)
		c.expect(semconv.RecordsLag)
		c.expectOfClient(semconv.RecordsLagMax)
		c.expect(semconv.PartitionStalledTime, 605)
		c.expect(semconv.StatusLevel, 2)
	})
}
