package produce

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/active"
)

// begun is the records between Begin and End. Nothing here locks.
//
// The first [active.Limit] have a place each. Further ones are counted by the millisecond in which they
// began, so their ages are known too, and an End that is forgotten again and again holds bounded memory.
type begun struct {
	list    active.List[time.Duration]
	crowds  []crowd // oldest first
	crowded int     // the records in them
}

// crowd is the records that began at about one time.
type crowd struct {
	began   time.Duration
	records int
}

// ticket stands for one record.
type ticket struct {
	place   active.Ticket
	inCrowd bool
	began   time.Duration // of its crowd
}

func (b *begun) add(now time.Duration) ticket {
	if b.list.Len() < active.Limit {
		return ticket{place: b.list.Add(now)}
	}
	if n := len(b.crowds); n == 0 || n < active.Limit && now-b.crowds[n-1].began >= time.Millisecond {
		b.crowds = append(b.crowds, crowd{began: now})
	}
	newest := &b.crowds[len(b.crowds)-1]
	newest.records++
	b.crowded++
	return ticket{inCrowd: true, began: newest.began}
}

// remove reports whether this is the record's first end, as far as can be told.
func (b *begun) remove(t ticket) (first bool) {
	if !t.inCrowd {
		return b.list.Remove(t.place)
	}
	i, found := slices.BinarySearchFunc(b.crowds, t.began, func(c crowd, began time.Duration) int { return cmp.Compare(c.began, began) })
	if !found {
		return false
	}
	b.crowded--
	if b.crowds[i].records--; b.crowds[i].records == 0 {
		b.crowds = slices.Delete(b.crowds, i, i+1)
	}
	return true
}

func (b *begun) len() int { return b.list.Len() + b.crowded }

// age returns that of the oldest record, or 0.
func (b *begun) age(now time.Duration) (age time.Duration) {
	for began := range b.list.All() {
		age = max(age, now-began)
	}
	if len(b.crowds) > 0 {
		age = max(age, now-b.crowds[0].began)
	}
	return age
}
