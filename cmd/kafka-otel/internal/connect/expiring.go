package connect

import (
	"sync"
	"time"
)

// expiring keeps a token or a key until it is due, so that the logins to many brokers cost its issuer one request.
type expiring[T string | iamIdentity] struct {
	mu      sync.Mutex
	latest  T
	renewAt time.Time
}

func (e *expiring[T]) get(fetch func() (_ T, renewAt time.Time, _ error)) (T, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Now().Before(e.renewAt) {
		return e.latest, nil
	}
	fresh, renewAt, err := fetch()
	if err == nil {
		e.latest, e.renewAt = fresh, renewAt
	}
	return fresh, err
}
