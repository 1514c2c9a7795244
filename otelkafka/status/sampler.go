package status

import (
	"errors"
	"fmt"
	"sync"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/internal/overview"
)

const (
	// restFactor keeps collections to a fifth of one core, however many requests
	// come: a sample is used again for this many times as long as it took.
	restFactor = 4

	// shortCollection is one that costs too little for that.
	shortCollection = 10 * time.Millisecond

	// oldestSample is how old a sample may be that stands in for an overdue one, if there is no verdict to show beside it.
	oldestSample = time.Minute
)

var errOverdue = errors.New("collecting the metrics takes too long: a callback of the MeterProvider may be blocked")

// sample is the rows of one collection. Nothing changes it once it is made.
type sample struct {
	*overview.Reading
	trends trends
}

// sampler makes one collection at a time, which the requests of that moment share.
type sampler struct {
	reader *overview.Reader // Only the collection in progress reads from it.

	mu         sync.Mutex
	collecting chan struct{} // closed when it ends, and nil if there is none
	began      time.Time     // of that collection
	latest     *sample
	err        error // of the last collection
	restUntil  time.Time
}

// take returns a new sample, or the latest once a collection has run for timeout. If that is too
// old it comes with errOverdue, and may have no rows. With any other error there is none.
func (s *sampler) take(timeout time.Duration) (_ *sample, overdue bool, _ error) {
	done, began := s.start()
	if done != nil {
		select {
		case <-done:
		case <-time.After(timeout - time.Since(began)):
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case done == nil || s.collecting != done:
		return s.latest, false, s.err
	case s.latest == nil:
		return &sample{Reading: overview.Empty(began)}, true, errOverdue
	case time.Since(s.latest.Time) > oldestSample:
		return s.latest, true, errOverdue
	default:
		return s.latest, true, nil
	}
}

// start returns what to wait for and when that began, or nil if the latest sample will do.
func (s *sampler) start() (done <-chan struct{}, began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); s.collecting == nil && !now.Before(s.restUntil) {
		s.collecting, s.began = make(chan struct{}), now
		go s.collect(s.latest)
	}
	return s.collecting, s.began
}

func (s *sampler) collect(last *sample) {
	began := time.Now()
	next, err := s.read(last)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest, s.err = next, err
	if took := time.Since(began); took > shortCollection {
		s.restUntil = time.Now().Add(min(restFactor*took, oldestSample/4))
	}
	close(s.collecting)
	s.collecting = nil
}

func (s *sampler) read(last *sample) (*sample, error) {
	reading, err := s.reader.Read()
	if errors.Is(err, sdkmetric.ErrReaderNotRegistered) {
		return nil, errors.New("no MeterProvider has this status's reader: pass Reader() to the provider")
	}
	if err != nil {
		return nil, fmt.Errorf("collect the metrics: %w", err)
	}
	next := &sample{Reading: reading}
	if last != nil {
		next.trends = last.trends
	}
	next.trends = next.trends.extend(reading)
	return next, nil
}
