// Package active keeps the work that has begun and not ended, without
// allocating for each piece. Nothing here locks.
package active

import "iter"

// Limit is how many pieces a [List] keeps. It bounds the memory that work without an end can hold.
const Limit = 1 << 16

// List is work in progress. The zero value is empty.
type List[T any] struct {
	serial uint64
	length int32
	free   int32 // 1 more than the first free slot, or 0 with none
	slots  []slot[T]

	// beyond counts the work that began while the list was full. The list then
	// keeps what it has, since the oldest work is the work that is stuck.
	beyond int
}

type slot[T any] struct {
	serial uint64 // 0 if it is free
	next   int32  // as List.free, if it is
	value  T
}

// Ticket stands for one piece of work. A slot is used again, but its ticket is not.
type Ticket struct {
	serial uint64
	slot   int32 // negative if the list was full
}

// Add begins a piece of work.
func (l *List[T]) Add(value T) Ticket {
	l.serial++
	t := Ticket{l.serial, int32(len(l.slots))}
	switch {
	case l.free > 0:
		t.slot, l.free = l.free-1, l.slots[l.free-1].next
	case len(l.slots) < Limit:
		l.slots = append(l.slots, slot[T]{})
	default:
		l.beyond++
		return Ticket{l.serial, -1}
	}
	l.slots[t.slot].serial, l.slots[t.slot].value = t.serial, value
	l.length++
	return t
}

// Remove ends a piece of work, and reports whether this is its first end, as far as can be told.
func (l *List[T]) Remove(t Ticket) (first bool) {
	if t.slot < 0 {
		first = l.beyond > 0
		l.beyond = max(l.beyond-1, 0)
		return first
	}
	if l.slots[t.slot].serial != t.serial {
		return false
	}
	l.slots[t.slot].serial, l.slots[t.slot].next, l.free = 0, l.free, t.slot+1
	l.length--
	return true
}

// Len returns how much work is in progress, kept or not.
func (l *List[T]) Len() int { return int(l.length) + l.beyond }

// All returns the work that is kept, in no order.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range l.slots {
			if l.slots[i].serial != 0 && !yield(l.slots[i].value) {
				return
			}
		}
	}
}
