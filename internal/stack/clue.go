package stack

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Clue recognises a goroutine. The zero value recognises none.
type Clue struct {
	role    string // ends the words "the goroutine", such as "in the handler"
	matches func(t *trace) bool

	// readers says that the matches read a channel. Of two in the same function, one that waits to receive is then the idle one.
	readers bool

	// exists says that the goroutine is sure to be there. If no stack matches, it is then one of those that were cut.
	exists bool
}

// Known reports whether c can recognise anything.
func (c Clue) Known() bool { return c.matches != nil }

// Marked recognises the calls that have one of some marks. Ask for it after the profile was taken, and only
// for calls that began before that: a mark that has changed hands meanwhile would be on another's stack.
func Marked(role string, marks ...Mark) Clue {
	if len(marks) == 0 {
		return Clue{}
	}
	return Clue{role: role, exists: true, matches: func(t *trace) bool {
		return slices.ContainsFunc(t.marks, func(m placedMark) bool { return slices.Contains(marks, m.Mark) })
	}}
}

// MarkedAndBusy is [Marked] for a call that reads a channel, and leaves it out while it merely waits for that.
func MarkedAndBusy(role string, mark Mark) Clue {
	return Clue{role: role, matches: func(t *trace) bool {
		i := slices.IndexFunc(t.marks, func(m placedMark) bool { return m.Mark == mark })
		if i < 0 {
			return false
		}
		inner := t.marks[i].inner
		return t.receiver() != inner+slices.IndexFunc(t.frames[inner:], foreign)
	}}
}

// Inside recognises the goroutines that are in a function whose full name has that end.
func Inside(role, function string) Clue {
	return Clue{role: role, matches: func(t *trace) bool {
		return slices.ContainsFunc(t.frames, func(f runtime.Frame) bool { return strings.HasSuffix(f.Function, function) })
	}}
}

const (
	// A Caller notes its first calls, since a program may make those from elsewhere than its loop, and then one at each interval.
	firstCalls     = 8
	sampleInterval = 100 * time.Millisecond
)

// Caller remembers from where the application calls one of our functions. Any goroutine may use it, and the zero value is ready.
type Caller struct {
	due atomic.Int64 // when to note the next call

	mu           sync.Mutex
	calls, depth int
	pcs          [64]uintptr
}

// Note is called by that function, with the time on any clock that starts at 0. Without a clock, pass
// 0, and only the first calls are noted. It does not allocate, and nearly always only compares two numbers.
func (c *Caller) Note(now time.Duration) {
	if int64(now) >= c.due.Load() {
		c.note(now)
	}
}

func (c *Caller) note(now time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls++; c.calls >= firstCalls {
		c.due.Store(int64(now + sampleInterval))
	}
	c.depth = runtime.Callers(3, c.pcs[:]) // from the function that called Note
}

// clue recognises the goroutines that have come the way of the noted call, and have since gone on to another call of
// the frame at some depth, if keep agrees. One that is in a marked call from there is at work, and its mark's to find.
func (c *Caller) clue(role string, keep func(call, t *trace, depth int) bool) Clue {
	c.mu.Lock()
	pcs := slices.Clone(c.pcs[:c.depth])
	c.mu.Unlock()
	if len(pcs) == 0 {
		return Clue{}
	}
	call := newTrace(pcs)
	return Clue{role: role, matches: func(t *trace) bool {
		depth := fork(call, t)
		return depth >= 0 && !slices.ContainsFunc(t.marks, func(m placedMark) bool { return m.inner > depth }) && keep(call, t, depth)
	}}
}

// fork returns the depth of the frame in which two stacks part, or -1. Two that are in different functions
// from the same call have only been started by the same helper, as by sync.WaitGroup.Go, and are not related.
func fork(a, b *trace) int {
	for i := range min(len(a.frames), len(b.frames)) {
		switch {
		case a.frames[i].Function != b.frames[i].Function:
			return -1
		case a.frames[i].PC != b.frames[i].PC:
			return i
		}
	}
	return -1
}

// Returned recognises a loop that is not in the call now, as one that has stopped polling.
func (c *Caller) Returned(role string) Clue {
	return c.clue(role, func(call, t *trace, depth int) bool {
		for i, f := range slices.Backward(call.frames) {
			if i < len(call.frames)-1 && !ours(f) {
				break
			}
			if t.has(f.Function) { // It is in the same function of ours, by another way.
				return false
			}
		}
		return foreign(t.frames[depth])
	})
}

// Past recognises code that is below the call, as that between a Begin and its End. Workers that wait for work are above it.
func (c *Caller) Past(role string) Clue {
	return c.clue(role, func(call, t *trace, depth int) bool {
		f := t.frames[depth]
		return f.Line >= call.frames[depth].Line && depth < len(call.frames)-1 && (foreign(f) || ours(f))
	})
}

// Reading recognises a function that has called for a channel, and is not waiting for that now.
func (c *Caller) Reading(role string) Clue {
	clue := c.clue(role, func(call, t *trace, depth int) bool {
		f := t.frames[depth]
		waits := t.receiver() == depth && f.Line <= call.frames[depth].Line // A select has the line of its keyword.
		return foreign(f) && !waits && depth < len(call.frames)-1 && !slices.ContainsFunc(call.frames[depth+1:len(call.frames)-1], foreign)
	})
	clue.readers = true
	return clue
}
