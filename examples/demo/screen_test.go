package main

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestOnATerminalEachFrameReplacesTheLast(t *testing.T) {
	lags := func(values ...float64) (points otelkafkatest.Points) {
		for i, value := range values {
			tags := attribute.NewSet(semconv.ClientID("thread-1"), semconv.Partition(int32(i)))
			points = append(points, otelkafkatest.Point{Name: semconv.RecordsLag, Tags: tags, Value: value})
		}
		return points
	}
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		s := newScreen(&out)
		s.terminal = testkit.Must(os.Open(os.DevNull))(t) // It has no size, so nothing is cut.
		defer s.terminal.Close()

		s.show(lags(10, 20))
		s.show(lags(40, 20))
		s.say("a thread stalls")

		frame := func(lag string) string {
			return "\n" +
				"consumer  tasks  lag               lead              loss-in-s         expired\n" +
				"thread-1  -      " + lag + "  -                 -                 -\n"
		}
		const erase = "\r\x1b[3A\x1b[J"
		first, second := frame("30             █"), frame("60            ▄█")
		assert.Equal(t, first+erase+second+erase+"  0.0s  a thread stalls\n"+second, out.String())
	})
}
