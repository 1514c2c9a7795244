package lookup

import (
	"sync"
	"time"
)

// BudgetBytes is how much peeks may read from a broker in a refresh, on average.
const BudgetBytes = 1 << 20

// After a throttle nothing is read for holdRefreshes, and at least for shortestHold.
// A client at its quota is throttled once in Kafka's quota window of 11 s, so
// the hold lasts for as long as that goes on.
const (
	holdRefreshes = 12
	shortestHold  = 15 * time.Second
)

// Budget rations peeks, which count toward the application's fetch quota. A
// broker returns a whole batch however little is asked for, so a peek can
// overdraw the budget. The next one then waits until that is paid off.
type Budget struct {
	interval time.Duration

	mu        sync.Mutex
	debts     map[int32]int64 // by broker
	heldUntil time.Time
}

// Renew begins a refresh.
func (b *Budget) Renew() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for broker := range b.debts {
		b.debts[broker] -= BudgetBytes
		if b.debts[broker] <= 0 {
			delete(b.debts, broker)
		}
	}
}

// Take reports whether a broker may be read from. It grants that once a refresh at most.
func (b *Budget) Take(broker int32) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, owes := b.debts[broker]; owes || time.Now().Before(b.heldUntil) {
		return false
	}
	b.debts[broker] = 0
	return true
}

func (b *Budget) spend(broker int32, bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.debts[broker] += bytes
}

// Throttled takes the throttle time of a response, the application's or a look-up's.
func (b *Budget) Throttled(throttle time.Duration) {
	if throttle <= 0 {
		return
	}
	until := time.Now().Add(throttle).Add(max(holdRefreshes*b.interval, shortestHold))
	b.mu.Lock()
	defer b.mu.Unlock()
	if until.After(b.heldUntil) {
		b.heldUntil = until
	}
}
