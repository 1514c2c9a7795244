package fetch

import (
	"runtime"
	"slices"
)

// stride is how many partitions a long pass handles before it lets polls in.
const stride = 512

type claimList struct {
	claims   []Claim
	complete bool
}

// readClaims may reuse the memory of buffer, which is lost to the caller if ok is false.
func (t *Tracker) readClaims(buffer []Claim) (list claimList, ok bool) {
	return t.patiently.Call(func() claimList {
		claims, complete := t.claims(buffer[:0])
		return claimList{slices.DeleteFunc(claims, func(c Claim) bool { return !c.wellFormed() }), complete}
	})
}

// sync makes the owned partitions those of the source's claims. It runs in the
// background only, since Claims may want a lock that the application holds.
func (t *Tracker) sync() {
	if t.claims == nil {
		return
	}
	t.syncing.Lock()
	defer t.syncing.Unlock()
	t.mu.Lock()
	polls, size := t.polls, len(t.owned.all)
	clear(t.revoked)
	t.mu.Unlock()

	list, ok := t.readClaims(make([]Claim, 0, size))
	if !ok {
		return
	}
	t.syncs++
	now := t.set.Now()
	t.inStrides(len(list.claims), func(i int) {
		claim := &list.claims[i]
		if !t.revoked[claim.TopicPartition] {
			p := t.own(claim.TopicPartition)
			p.adopt(claim, p.poll > polls, now)
			p.claimed = t.syncs
		}
	})
	t.eachPartition(func(p *partition) {
		if newer := t.unconfirmed(p) && p.poll > polls; p.claimed != t.syncs && !newer {
			t.owned.remove(p)
		}
	})
}

// unconfirmed reports whether only a poll or a seek has told of p. It has no
// series or look-ups until a claim lists it, and the next sync drops it if none does.
func (t *Tracker) unconfirmed(p *partition) bool { return t.claims != nil && p.claimed == 0 }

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
