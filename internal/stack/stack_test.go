package stack

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"runtime/pprof"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// bubble ends the goroutines of a test, which block on done, when that returns.
func bubble(t *testing.T, name string, test func(t *testing.T, done chan struct{})) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			done := make(chan struct{})
			defer close(done)
			test(t, done)
		})
	})
}

func find(c Clue) Found {
	synctest.Wait()
	return Take().Find(c)
}

func inDatabase(done chan struct{}) { <-done }
func inCache(done chan struct{})    { <-done }

// lineOf is that of a function that has only one.
func lineOf(f func(chan struct{}), name string) string {
	pc := reflect.ValueOf(f).Pointer()
	_, line := runtime.FuncForPC(pc).FileLine(pc)
	return fmt.Sprintf("stack_test.go:%d, in stack.%s", line, name)
}

func deep(depth int, f func()) {
	if depth == 0 {
		f()
		return
	}
	deep(depth-1, f)
}

func TestMarks(t *testing.T) {
	t.Run("every number is read back", func(t *testing.T) {
		for _, m := range append([]Mark{0xfff, 0x1000, 0xfedcba98, 0x10000000}, func() (low []Mark) {
			for m := range Mark(300) {
				low = append(low, m+1)
			}
			return low
		}()...) {
			m.Call(func() {
				Mark(77).Call(func() {
					pcs := make([]uintptr, 64)
					marks := newTrace(pcs[:runtime.Callers(0, pcs)]).marks
					require.Len(t, marks, 2)
					require.Equal(t, []Mark{77, m}, []Mark{marks[0].Mark, marks[1].Mark})
				})
			})
		}
	})
	bubble(t, "tell goroutines apart that run the same code", func(t *testing.T, done chan struct{}) {
		start := func(handle func(chan struct{})) Mark {
			m := NewMark()
			t.Cleanup(m.Release)
			go pprof.Do(context.Background(), pprof.Labels("note", "1 @ 0x1\n2 @ 0x2"), func(context.Context) { m.Call(func() { handle(done) }) })
			return m
		}
		database, cache := start(inDatabase), start(inCache)
		for range 300 {
			start(inCache)
		}
		found := find(Marked("in the handler", database))
		assert.Equal(t, lineOf(inDatabase, "inDatabase"), found.Line)
		assert.Regexp(t, `^the goroutine in the handler:\nruntime.chanrecv1\n\t.*\n.*stack.inDatabase\n\t.*/stack_test.go:\d+\n`, found.Text)
		assert.NotRegexp(t, "inCache|spell|goexit", found.Text)
		assert.Equal(t, lineOf(inCache, "inCache"), find(Marked("", cache)).Line)

		both := find(Marked("in a claim", database, cache))
		assert.Equal(t, 2, both.Candidates)
		assert.Empty(t, both.Line)
		assert.Regexp(t, `(?s)^possibly the goroutine in a claim \(1 of 2\):.*\n\npossibly the goroutine in a claim \(2 of 2\):`, both.Text)
	})
	for _, depth := range []int{60, 500} {
		bubble(t, fmt.Sprint("are found ", depth, " calls deep"), func(t *testing.T, done chan struct{}) {
			m := NewMark()
			defer m.Release()
			go m.Call(func() { deep(depth, func() { inDatabase(done) }) })
			found := find(Marked("", m))
			assert.Equal(t, lineOf(inDatabase, "inDatabase"), found.Line)
			assert.Regexp(t, `\.\.\. \d+ more`, found.Text)
			assert.Less(t, len(found.Text), 10_000)
		})
	}
	bubble(t, "a reader that only waits is not busy", func(t *testing.T, done chan struct{}) {
		idle, busy := NewMark(), NewMark()
		defer idle.Release()
		defer busy.Release()
		go idle.Call(func() { <-done })
		go busy.Call(func() { inDatabase(done) })
		assert.Zero(t, find(MarkedAndBusy("", idle)))
		assert.Equal(t, lineOf(inDatabase, "inDatabase"), find(MarkedAndBusy("", busy)).Line)
	})
	t.Run("no two are alike, and a pool gives all back", func(t *testing.T) {
		var pool Pool
		taken := map[Mark]bool{}
		for range 1000 {
			taken[pool.Take()] = true
		}
		assert.Len(t, taken, 1000)
		for m := range taken {
			pool.Put(m)
		}
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			m := pool.Take()
			m.Call(func() { taken[m] = true })
			pool.Put(m)
		}))
		pool.Close()
		assert.Len(t, marks.free, int(marks.made))
	})
}

// client stands for a wrapper, each of whose functions notes its caller.
type client struct {
	Caller
	records chan int
}

func newClient() *client { return &client{records: make(chan int, 1)} }

func (c *client) poll() bool          { c.Note(0); return <-c.records > 0 }
func (c *client) begin()              { c.Note(0) }
func (c *client) channel() <-chan int { c.Note(0); return c.records }

func TestCallers(t *testing.T) {
	// start runs the same loop for two clients. The first gets a record, and hangs on it.
	start := func(t *testing.T, done chan struct{}, loop func(c *client, handle func(chan struct{}))) (hung, other *client) {
		hung, other = newClient(), newClient()
		var running sync.WaitGroup
		for c, handle := range map[*client]func(chan struct{}){hung: inDatabase, other: inCache} {
			running.Go(func() { loop(c, handle) })
		}
		running.Go(func() { inCache(done) })
		hung.records <- 1
		t.Cleanup(func() {
			close(hung.records)
			close(other.records)
			running.Wait()
		})
		return hung, other
	}
	bubble(t, "a loop that has stopped polling", func(t *testing.T, done chan struct{}) {
		hung, _ := start(t, done, func(c *client, handle func(chan struct{})) {
			for c.poll() {
				handle(done)
			}
		})
		synctest.Wait()
		assert.Equal(t, lineOf(inDatabase, "inDatabase"), find(hung.Returned("")).Line)
	})
	bubble(t, "a loop that has ended is not taken for its neighbour", func(t *testing.T, done chan struct{}) {
		hung, _ := start(t, done, func(c *client, _ func(chan struct{})) { c.poll() })
		synctest.Wait()
		other := find(hung.Returned(""))
		assert.NotContains(t, other.Text, "inCache")
	})
	bubble(t, "two loops that hang apart cannot be told apart", func(t *testing.T, done chan struct{}) {
		hung, other := start(t, done, func(c *client, handle func(chan struct{})) {
			for c.poll() {
				handle(done)
			}
		})
		other.records <- 1
		synctest.Wait()
		found := find(hung.Returned(""))
		assert.Equal(t, 2, found.Candidates)
		assert.Empty(t, found.Line)
	})
	bubble(t, "a worker after its Begin", func(t *testing.T, done chan struct{}) {
		hung, _ := start(t, done, func(c *client, handle func(chan struct{})) {
			for range c.records {
				c.begin()
				handle(done)
			}
		})
		synctest.Wait()
		assert.Equal(t, lineOf(inDatabase, "inDatabase"), find(hung.Past("")).Line)
	})
	bubble(t, "the reader of a channel", func(t *testing.T, done chan struct{}) {
		hung, _ := start(t, done, func(c *client, handle func(chan struct{})) {
			for range c.channel() {
				handle(done)
			}
		})
		synctest.Wait()
		assert.Equal(t, lineOf(inDatabase, "inDatabase"), find(hung.Reading("")).Line)
	})
	t.Run("noting allocates nothing, and is rare", func(t *testing.T) {
		var c Caller
		var now time.Duration
		assert.Zero(t, testing.AllocsPerRun(999, func() { now += time.Millisecond; c.Note(now) }))
		assert.Equal(t, firstCalls+9, c.calls)
		assert.False(t, new(Caller).Returned("").Known())
	})
}

func TestPanicking(t *testing.T) {
	ending := func(end func(chan struct{})) (found Found, panicked bool) {
		var running sync.WaitGroup
		running.Go(func() {
			defer func() { _ = recover() }()
			defer func() { found, panicked = Panicking() }()
			end(nil)
		})
		running.Wait()
		return found, panicked
	}
	found, panicked := ending(closeNil)
	assert.True(t, panicked)
	assert.Equal(t, lineOf(closeNil, "closeNil"), found.Line)
	_, panicked = ending(func(chan struct{}) { runtime.Goexit() })
	assert.False(t, panicked)
}

func closeNil(c chan struct{}) { close(c) }
