package fetch_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func progress(partition int32, start, position, end int64) fetch.Progress {
	return fetch.Progress{TopicPartition: tp(partition), Start: fetch.At(start), Position: fetch.At(position), End: fetch.At(end)}
}

func TestEverySeriesOfAPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := track(t, fetch.Source{}, otelkafka.WithGroupID("g"), otelkafka.WithAttributes(attribute.String("cluster", "eu")))
		c.Assigned(fetch.Claim{TopicPartition: tp(3)})
		c.Polled(progress(3, 20, 30, 100))
		c.Polled(progress(3, 20, 50, 100))
		pass(2 * time.Second)

		const client, partition = "{client-id=app,cluster=eu,group-id=g} ", "{client-id=app,cluster=eu,group-id=g,partition=3,topic=t} "
		points := c.Collect()
		for _, want := range []string{
			"assigned-partitions" + client + "1", "offsets-age" + client + "2",
			"records-lag" + partition + "50", "records-lag-avg" + partition + "60",
			"records-lag-max" + partition + "70", "records-lag-max" + client + "70",
			"records-lead" + partition + "30", "records-lead-avg" + partition + "20",
			"records-lead-min" + partition + "10", "records-lead-min" + client + "10",
		} {
			assert.Contains(t, points.String()+"\n", want+"\n")
		}

		pass(58 * time.Second)
		c.expect(semconv.RecordsLag, 50)
		c.expect(semconv.RecordsLagAvg)
		c.expectOfClient(semconv.RecordsLagMax)
	})
}

func TestUnknownOffsetsAreAbsent(t *testing.T) {
	for _, unknown := range []int64{-1, -2, -1001, math.MinInt64, math.MaxInt64} {
		c := track(t, fetch.Source{})
		c.Polled(progress(0, unknown, 50, 100), progress(1, 20, 50, unknown), progress(2, 20, unknown, 100))
		c.Polled(fetch.Progress{TopicPartition: tp(3)}, progress(-1, 0, 1, 2))
		points := c.Collect()
		assert.Equal(t, "records-lag{client-id=app,partition=0,topic=t} 50", points.Find(semconv.RecordsLag).String())
		assert.Equal(t, "records-lead{client-id=app,partition=1,topic=t} 30", points.Find(semconv.RecordsLead).String())
	}
}

func TestOffset(t *testing.T) {
	for want, offset := range map[string]fetch.Offset{
		"unknown": {}, "0": fetch.At(0), "earliest": fetch.Earliest(), "latest": fetch.Latest(), "near 7": fetch.Near(7),
	} {
		assert.Equal(t, want, offset.String())
		_, known := offset.Value()
		assert.Equal(t, want == "0", known)
	}
	assert.Zero(t, fetch.Near(-1))
}

func TestRevokedPartitionsLeaveTheClientsValues(t *testing.T) {
	c := track(t, fetch.Source{})
	c.Polled(progress(0, 0, 40, 100), progress(1, 0, 95, 100))
	c.expect(semconv.AssignedPartitions) // Polls do not show all that is owned.
	c.expectOfClient(semconv.RecordsLagMax, 60)

	c.Revoked(tp(0))
	c.Polled(progress(0, 0, 41, 100)) // A late result does not bring it back.
	c.expect(semconv.RecordsLag, 5)
	c.expectOfClient(semconv.RecordsLagMax, 5)
	c.expectOfClient(semconv.RecordsLeadMin, 95)

	c.Revoked(tp(1), tp(9))
	c.expect(semconv.AssignedPartitions, 0)
	for _, name := range []string{semconv.RecordsLag, semconv.RecordsLeadMin, semconv.OffsetsAge} {
		assert.Empty(t, c.Collect().Find(name))
	}
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	c := track(t, fetch.Source{})
	poll := []fetch.Progress{progress(0, 0, 1, 1000), progress(1, 0, 1, 1000)}
	position := int64(0)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		position++
		poll[0].Position = fetch.At(position)
		c.Polled(poll...)
	}))
	c.expect(semconv.RecordsLag, 899, 999)
}

// scripted is a fetcher whose result is the progress itself.
type scripted struct {
	result []fetch.Progress
	err    error
}

func (s *scripted) Fetch(context.Context) ([]fetch.Progress, error) { return s.result, s.err }

func (*scripted) Progress(result, into []fetch.Progress) []fetch.Progress {
	return append(into, result[0])
}

func TestWrapPassesResultsAndErrorsThrough(t *testing.T) {
	reported := testkit.ExpectErrors(t, "progress", "panic")
	reader := otelkafkatest.NewReader()
	fetcher := &scripted{[]fetch.Progress{progress(0, 0, 4, 10)}, errors.New("one partition failed")}
	w := testkit.Must(fetch.Wrap(fetcher, fetch.Source{}, reader.Option()))(t)
	assert.Same(t, fetcher, w.Unwrap())

	result, err := w.Fetch(t.Context())
	assert.Same(t, fetcher.err, err)
	assert.Equal(t, fetcher.result, result)
	assert.Equal(t, []float64{6}, reader.Collect().Find(semconv.RecordsLag).Values())

	*fetcher = scripted{} // Progress now panics, which the poll must not.
	_, err = w.Fetch(t.Context())
	require.NoError(t, err)
	assert.Len(t, reported.Containing("progress", "panic"), 1)

	require.NoError(t, w.Close())
	assert.Empty(t, reader.Collect())

	_, err = fetch.Wrap[int](nil, fetch.Source{})
	require.ErrorContains(t, err, "fetcher is nil")
}
