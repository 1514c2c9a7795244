package fetch_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func TestClaims(t *testing.T) {
	claiming := func(t *testing.T, m *model, claims *[]fetch.Claim) tracked {
		source := m.source()
		source.Claims = func(into []fetch.Claim) ([]fetch.Claim, bool) {
			m.change(func() { into = append(into, *claims...) })
			return into, true
		}
		c := track(t, source)
		c.Refresh()
		pass(0)
		return c
	}

	bubble(t, "each collection goes by the present ones", func(t *testing.T) {
		m := newModel(&log{end: 10}, &log{end: 10})
		claims := []fetch.Claim{{TopicPartition: tp(0), Position: fetch.At(1)}, {TopicPartition: tp(1), Position: fetch.At(2)}}
		c := claiming(t, m, &claims)
		c.expect(semconv.RecordsLag, 9, 8)

		m.change(func() { claims[0].InDoubt = true })
		c.expect(semconv.RecordsLag, 8)
		c.expect(semconv.AssignedPartitions)

		m.change(func() { claims = claims[1:] })
		c.expectOfClient(semconv.RecordsLagMax, 8)
		c.expect(semconv.AssignedPartitions, 1)
	})

	bubble(t, "a newer position waits for a newer end", func(t *testing.T) {
		m := newModel(&log{end: 100})
		claims := []fetch.Claim{{TopicPartition: tp(0), Position: fetch.At(50)}}
		c := claiming(t, m, &claims)
		m.change(func() { m.logs[0].end, m.delay[0], claims[0].Position = 200, time.Second, fetch.At(140) })
		pass(interval)
		c.expect(semconv.RecordsLag, 50)
		pass(time.Second)
		c.expect(semconv.RecordsLag, 60)

		pass(interval - time.Second)
		m.change(func() { m.logs[0].end, claims[0].Position = 210, fetch.At(210) })
		pass(time.Second)
		c.expect(semconv.RecordsLag, 0) // It has overtaken the answer, not the log.
		c.expect(semconv.RecordsLagMax, 60)
	})

	bubble(t, "a position with its own end counts at once", func(t *testing.T) {
		m := newModel(&log{end: 100})
		claims := []fetch.Claim{{TopicPartition: tp(0), Position: fetch.At(50)}}
		c := claiming(t, m, &claims)
		m.change(func() { claims[0].Position, claims[0].End = fetch.At(140), fetch.At(200) })
		c.expect(semconv.RecordsLag, 60)

		m.change(func() { m.logs[0].end = 3 })
		pass(2 * interval)
		c.expect(semconv.RecordsLag) // The client's end offset is of the log that is gone.
	})
}

// slowClaims lists its claims at once, and then takes a while to return them.
type slowClaims struct {
	*model
	claims []fetch.Claim
	slow   atomic.Bool
}

const claimsDelay = 500 * time.Millisecond

// trackSlowly returns while the first reading of claims is under way.
func trackSlowly(t *testing.T, m *model, claims ...fetch.Claim) (tracked, *slowClaims) {
	s, source := &slowClaims{model: m, claims: claims}, m.source()
	source.Claims = func(into []fetch.Claim) ([]fetch.Claim, bool) {
		m.change(func() { into = append(into, s.claims...) })
		if s.slow.Swap(false) {
			time.Sleep(claimsDelay)
		}
		return into, true
	}
	s.slow.Store(true)
	c := track(t, source)
	c.Refresh()
	pass(0)
	return c, s
}

func (s *slowClaims) replace(claims ...fetch.Claim) { s.change(func() { s.claims = claims }) }

func TestTheApplicationNeverWaitsForClaims(t *testing.T) {
	from := func(partition int32, origin int64) fetch.Claim {
		return fetch.Claim{TopicPartition: tp(partition), Origin: fetch.At(origin)}
	}

	bubble(t, "a poll and a seek that overtake the claims count", func(t *testing.T) {
		c, source := trackSlowly(t, newModel(&log{start: 900, end: 1000}, &log{end: 10}))
		source.replace(from(0, 100), from(1, 0))
		began := time.Now()
		c.took(900, 950, 1000, time.Time{})
		c.Moved(tp(1), fetch.At(7))
		assert.Zero(t, time.Since(began))

		pass(claimsDelay)
		c.expect(semconv.RecordsLag, 50, 3)
		c.expect(semconv.RecordsExpiredTotal, 800)
	})

	bubble(t, "a revoke is not undone by claims from before it", func(t *testing.T) {
		c, source := trackSlowly(t, newModel(&log{end: 10}), from(0, 8))
		source.replace(from(0, 2))
		began := time.Now()
		c.Revoked(tp(0))
		assert.Zero(t, time.Since(began))

		c.Refresh()
		pass(claimsDelay)
		c.expect(semconv.RecordsLag, 8)
	})

	bubble(t, "a partition that is polled and never claimed leaves no trace", func(t *testing.T) {
		m := newModel(&log{end: 10})
		c, source := trackSlowly(t, m)
		c.took(0, 9, 10, time.Time{})
		c.expect(semconv.RecordsLag)
		pass(interval)
		assert.Empty(t, m.asked())

		source.replace(from(0, 2))
		pass(interval)
		c.expect(semconv.RecordsLag, 8)
		c.expect(semconv.RecordsLagAvg, 8)
	})
}
