package fetch

import (
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/report"
)

const (
	claimsPatience = time.Second

	// stride is how many partitions a long pass handles before it lets polls in.
	stride = 512
)

var errClaimsBlock = errors.New("the source's Claims blocks, so lag and lead are absent")

// claimReader calls Source.Claims so that a call that blocks or panics holds
// up no collection, and with it the provider's other metrics.
type claimReader struct {
	claims  func(into []Claim) ([]Claim, bool)
	report  *report.Reporter
	overdue atomic.Int32
}

type claimList struct {
	claims   []Claim
	complete bool
}

// read may reuse the memory of buffer, which is lost to the caller if ok is false.
func (r *claimReader) read(buffer []Claim) (list claimList, ok bool) {
	if r.overdue.Load() > 0 {
		return claimList{}, false
	}
	answer := make(chan claimList, 1)
	go func() {
		err := report.Guard(func() error {
			claims, complete := r.claims(buffer[:0])
			answer <- claimList{claims, complete}
			return nil
		})
		close(answer)
		if err != nil {
			r.report.Error("read the assignment", err)
		}
	}()
	patience := time.NewTimer(claimsPatience)
	defer patience.Stop()
	select {
	case list, ok = <-answer:
		list.claims = slices.DeleteFunc(list.claims, func(c Claim) bool { return c.Partition < 0 || c.Topic == "" })
		return list, ok
	case <-patience.C:
		r.overdue.Add(1)
		go func() {
			defer r.overdue.Add(-1)
			r.report.Error("read the assignment", errClaimsBlock)
			<-answer
		}()
		return claimList{}, false
	}
}

// sync makes the owned partitions those of the source's claims.
func (t *Tracker) sync() {
	if t.claims == nil {
		return
	}
	t.syncing.Lock()
	defer t.syncing.Unlock()
	t.mu.Lock()
	polls, size := t.polls, len(t.owned.all)
	t.mu.Unlock()

	list, ok := t.claims.read(make([]Claim, 0, size))
	if !ok {
		return
	}
	t.syncs++
	now := t.set.Now()
	t.inStrides(len(list.claims), func(i int) {
		claim := &list.claims[i]
		p := t.own(claim.TopicPartition)
		p.adopt(claim, p.poll > polls, now)
		p.claimed = t.syncs
	})
	t.eachPartition(func(p *partition) {
		if p.claimed != t.syncs {
			t.owned.remove(p)
		}
	})
}

// syncAndFind looks for a partition that was assigned since the last sync.
// The caller holds the lock, which is released meanwhile.
func (t *Tracker) syncAndFind(tp TopicPartition) *partition {
	t.mu.Unlock()
	t.sync()
	t.mu.Lock()
	return t.owned.find(tp)
}

// inStrides calls step for 0 to n-1 under the lock, releasing it now and then.
func (t *Tracker) inStrides(n int, step func(i int)) {
	for from := 0; from < n; from += stride {
		if from > 0 {
			runtime.Gosched()
		}
		func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			for i := from; i < min(from+stride, n); i++ {
				step(i)
			}
		}()
	}
}

// eachPartition calls step under the lock for each owned partition.
func (t *Tracker) eachPartition(step func(p *partition)) { t.eachPartitionWith(nil, step) }

// eachPartitionWith is eachPartition with a buffer, which it returns for reuse.
func (t *Tracker) eachPartitionWith(buffer []*partition, step func(p *partition)) []*partition {
	t.mu.Lock()
	buffer = append(buffer[:0], t.owned.all...)
	t.mu.Unlock()
	t.inStrides(len(buffer), func(i int) {
		if !buffer[i].revoked() {
			step(buffer[i])
		}
	})
	clear(buffer)
	return buffer
}
