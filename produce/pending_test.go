package produce_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/active"
	"github.com/kafkaotel/kafka-otel/produce"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestThePendingTimeIsTheAgeOfTheOldestRecord(t *testing.T) {
	situation(t, "one that is stuck in the middle of 40,000 a second", func(o *output) {
		const perStep, stuck = 4000, 6000
		for step := range 48 {
			for i := range perStep {
				o.accept(step*perStep + i)
				if old := (step-1)*perStep + i; old >= 0 && old != stuck {
					o.finish(old, nil)
				}
			}
			time.Sleep(100 * time.Millisecond)
		}
		o.pending(perStep+1, 4700)
	})
	situation(t, "one that began behind very many", func(o *output) {
		sends := make([]produce.Send, active.Limit+10)
		for i := range sends {
			sends[i] = o.begin()
		}
		time.Sleep(time.Second)
		stuck := o.begin()
		time.Sleep(time.Second)
		newer := o.begin()
		o.pending(active.Limit+12, 2000)
		for _, send := range sends {
			send.End(nil)
		}
		o.pending(2, 1000)
		stuck.End(nil)
		stuck.End(nil)
		o.pending(1, 0)
		newer.End(nil)
		o.expect(semconv.RecordSendTotal, active.Limit+12)
	})
}

func TestARecordCountsOnceThoughItsTrackerIsReplaced(t *testing.T) {
	situation(t, "", func(o *output) {
		sends := make([]produce.Send, 5000)
		for i := range sends {
			sends[i] = o.begin()
		}
		for range 2 { // The second is never used.
			require.NoError(o.t, o.Close())
			o.open()
		}
		o.begin().End(nil)
		for _, send := range sends {
			send.End(errRefused)
		}
		o.expect(semconv.RecordSendTotal, 5001)
		o.expect(semconv.RecordErrorTotal, 5000)
		o.pending(0, 0)
		time.Sleep(time.Minute)
		o.expect(semconv.StatusLevel, 0) // They are not the new producer's failures.
	})
}

func TestWithoutAcknowledgementsNothingCountsAsWritten(t *testing.T) {
	situation(t, "", func(o *output) {
		send := func(err error) {
			_, s := o.Begin(o.t.Context(), produce.Record{Topic: "t", Bytes: 10, Unacknowledged: true})
			s.End(err)
		}
		send(nil)
		o.expect(semconv.RecordSendTotal, 1)
		o.expect(semconv.RecordErrorTotal)
		require.NoError(o.t, o.Close())
		o.open()
		send(errRefused)
		o.expect(semconv.RecordErrorTotal, 1)
		o.expect(semconv.BytesProducedTotal)
		synctest.Wait()
		assert.Len(o.t, o.log.Lines("level", "WARN", "client", "app"), 1, "a replacement does not say it again")
	})
}
