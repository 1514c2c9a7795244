// Package stack finds the one goroutine that a problem is about, among any number.
//
// Go can list every stack without stopping the world, as its goroutine profile, but that list does not say
// which goroutine is which. Profile labels would, but they are the application's, and cannot be read and put back.
// So a goroutine is recognised by its frames alone:
//
//   - Where we call the application, the call goes through frames that spell out a number: a [Mark].
//   - Where the application calls us and then goes on, as after a poll, a [Caller] remembers where it called from.
//
// Either gives a [Clue], which picks stacks out of a [Profile].
//
// Only a Mark is certain. A Caller serves a poll loop, code that reads a client's channel and code between
// a Begin and its End, where goroutines that run the same code look alike. A promise of franz-go is
// found by the client's function that calls promises. Code that never calls us cannot be found.
//
// In the application's own profiles and panics, a marked call has a few frames named stack.spell.
package stack

import (
	"runtime"
	"sync"
)

// Mark is a number that no other call in progress has. The zero value is none.
type Mark uint32

const (
	base = 16

	// firstMark gives the first 240 marks the same number of frames, so that they do not split the application's flame graphs.
	firstMark = base

	// keptMarks is how many a Pool keeps for itself.
	keptMarks = 64
)

var marks struct {
	mu   sync.Mutex
	made Mark
	free []Mark
}

// NewMark returns a Mark to release after its call.
func NewMark() Mark {
	marks.mu.Lock()
	defer marks.mu.Unlock()
	if last := len(marks.free) - 1; last >= 0 {
		m := marks.free[last]
		marks.free = marks.free[:last]
		return m
	}
	marks.made++
	return firstMark + marks.made - 1
}

// Release lets another call have m.
func (m Mark) Release() {
	marks.mu.Lock()
	defer marks.mu.Unlock()
	marks.free = append(marks.free, m)
}

// Pool spares a record the lock that all marks share. Its owner's lock guards it, and the zero value is ready.
type Pool struct {
	free   []Mark
	closed bool
}

// Take is [NewMark].
func (p *Pool) Take() Mark {
	last := len(p.free) - 1
	if last < 0 {
		return NewMark()
	}
	m := p.free[last]
	p.free = p.free[:last]
	return m
}

// Put is [Mark.Release].
func (p *Pool) Put(m Mark) {
	if p.closed || len(p.free) == keptMarks {
		m.Release()
		return
	}
	p.free = append(p.free, m)
}

// Close releases the marks that p keeps, and from then on each that is put.
func (p *Pool) Close() {
	for _, m := range p.free {
		m.Release()
	}
	*p = Pool{closed: true}
}

// Call calls f, with m in the goroutine's stack. It does not allocate.
func (m Mark) Call(f func()) { spell(m, f) }

// spell takes one frame for each hexadecimal digit. The cases are alike on purpose: a frame shows which one it is in.
//
//go:noinline
func spell(m Mark, f func()) {
	if m == 0 {
		f()
		return
	}
	switch rest := m / base; m % base {
	case 0:
		spell(rest, f)
	case 1:
		spell(rest, f)
	case 2:
		spell(rest, f)
	case 3:
		spell(rest, f)
	case 4:
		spell(rest, f)
	case 5:
		spell(rest, f)
	case 6:
		spell(rest, f)
	case 7:
		spell(rest, f)
	case 8:
		spell(rest, f)
	case 9:
		spell(rest, f)
	case 10:
		spell(rest, f)
	case 11:
		spell(rest, f)
	case 12:
		spell(rest, f)
	case 13:
		spell(rest, f)
	case 14:
		spell(rest, f)
	case 15:
		spell(rest, f)
	}
}

// lastFrame stands for the frame of spell that calls the function.
const lastFrame = base

// digits has what each program counter of spell stands for. It learns them by spelling each digit once.
var digits = sync.OnceValue(func() map[uintptr]Mark {
	found := map[uintptr]Mark{}
	for digit := range Mark(base) {
		spell(base+digit, func() {
			var pcs [3]uintptr
			runtime.Callers(2, pcs[:])
			found[pcs[0]], found[pcs[2]] = lastFrame, digit
		})
	}
	return found
})
