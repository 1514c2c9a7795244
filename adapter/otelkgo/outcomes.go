package otelkgo

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// staleEpochRetry is above the client's pause before it repeats a commit that a KIP-848 group has found stale.
const staleEpochRetry = time.Second

// outcomes finds out whether the client makes commits whose outcome we are not told, as those through
// the embedded client. Hooks show each response to a commit, but not its error codes.
//
// The client makes one commit at a time. So a response is of one of the wrapper's
// calls, or is followed by the automatic commits' callback or by a retry, or is of such a commit.
type outcomes struct {
	// mu also keeps a count from coming after the end of counting.
	mu                sync.Mutex
	automatic, kip848 bool
	calls             int       // of the wrapper's, in progress
	unexplainedAt     time.Time // of a response that nothing has followed yet
	missed            bool
}

// call notes that the application commits through the wrapper, and returns what to call at the end.
func (o *outcomes) call() (end func()) {
	o.addCalls(1)
	return sync.OnceFunc(func() { o.addCalls(-1) })
}

func (o *outcomes) addCalls(n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.calls += n
}

// explained follows an automatic commit's end, and the search for the coordinator with which a retry begins.
func (o *outcomes) explained() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unexplainedAt = time.Time{}
}

// responded takes the response to a commit, and reports whether it is the first sign of one that is missed.
func (o *outcomes) responded(now time.Time) (news bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	retry := o.kip848 && now.Sub(o.unexplainedAt) < staleEpochRetry
	missed := !o.unexplainedAt.IsZero() && !retry || o.calls == 0 && !o.automatic
	if o.unexplainedAt = (time.Time{}); o.calls == 0 {
		o.unexplainedAt = now
	}
	news, o.missed = missed && !o.missed, o.missed || missed
	return news
}

// followCommits gives outcomes the responses that it goes by. err is that of a request that got none.
func (h *hooks) followCommits(key kmsg.Key, err error) {
	switch o := h.observer; {
	case key == kmsg.FindCoordinator:
		o.outcomes.explained()
	case key == kmsg.OffsetCommit && err == nil && h.instruments() != nil && o.outcomes.responded(time.Now()):
		o.commitEnded(nil) // It ends the series.
	}
}
