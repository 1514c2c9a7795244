package stack

import (
	"bufio"
	"io"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Profile is the different stacks that the goroutines had at one moment.
type Profile []*trace

// trace is a stack, outermost frame first, without the frames that spell marks.
type trace struct {
	frames []runtime.Frame
	marks  []placedMark

	// cut says that it was too deep, and lacks its outer frames.
	cut bool
}

type placedMark struct {
	Mark
	inner int // the first frame of the marked call
}

// Take reads the goroutine profile. That stops the world for a moment, which is as short with any number of goroutines.
func Take() (p Profile) {
	// runtime.GoroutineProfile has only 32 frames of each, and this has 128. Its text
	// repeats a stack for each set of labels, which can be megabytes, so none is kept.
	text, w := io.Pipe()
	defer text.Close()
	go func() {
		buffered := bufio.NewWriter(w)
		_ = pprof.Lookup("goroutine").WriteTo(buffered, 1) // Only a closed pipe fails.
		w.CloseWithError(buffered.Flush())
	}()
	seen := map[string]bool{}
	for lines := bufio.NewReader(text); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return p
		}
		if _, counters, found := strings.Cut(line, " @ "); found && !strings.HasPrefix(line, "#") && !seen[counters] {
			seen[counters], p = true, append(p, newTrace(parseCounters(counters)))
		}
	}
}

func parseCounters(text string) (pcs []uintptr) {
	for field := range strings.FieldsSeq(text) {
		if pc, err := strconv.ParseUint(field, 0, 64); err == nil {
			pcs = append(pcs, uintptr(pc))
		}
	}
	return pcs
}

// newTrace takes program counters as [runtime.Callers] gives them, innermost first.
func newTrace(pcs []uintptr) *trace {
	t, plain := new(trace), make([]uintptr, 0, len(pcs))
	for _, pc := range pcs {
		switch digit, spelt := digits()[pc]; {
		case !spelt:
			plain = append(plain, pc)
		case digit == lastFrame:
			t.marks = append(t.marks, placedMark{inner: len(plain)})
		case len(t.marks) > 0:
			m := &t.marks[len(t.marks)-1]
			m.Mark = m.Mark*base + digit
		}
	}
	for frames, more := runtime.CallersFrames(plain), len(plain) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		t.frames = append(t.frames, frame)
	}
	slices.Reverse(t.frames)
	for i := range t.marks {
		t.marks[i].inner = max(len(t.frames)-t.marks[i].inner, 0)
	}
	t.cut = len(t.frames) > 0 && t.frames[0].Function != "runtime.goexit"
	return t
}

func (t *trace) has(function string) bool {
	return slices.ContainsFunc(t.frames, func(f runtime.Frame) bool { return f.Function == function })
}

// receiver returns the frame that waits to receive from a channel, or in a select, and -1 if t does something else.
func (t *trace) receiver() int {
	return slices.IndexFunc(t.frames, func(f runtime.Frame) bool {
		return strings.HasPrefix(f.Function, "runtime.chanrecv") || f.Function == "runtime.selectgo"
	}) - 1
}

const module = "github.com/kafkaotel/kafka-otel/"

// ours reports whether a frame is in this library. Its tests and examples are applications.
func ours(f runtime.Frame) bool {
	path, found := strings.CutPrefix(f.Function, module)
	return found && !strings.HasSuffix(f.File, "_test.go") && !strings.HasPrefix(path, "test/") && !strings.HasPrefix(path, "examples/")
}

var mainModule = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path != "" {
		return info.Main.Path
	}
	return "main"
})

// inProgram reports whether a frame is in the program's own module, and not in one that it imports.
func inProgram(f runtime.Frame) bool {
	rest, found := strings.CutPrefix(f.Function, mainModule())
	return !ours(f) && (found && strings.IndexAny(rest, "./_") == 0 || strings.HasPrefix(f.Function, "main."))
}

// foreign reports whether a frame is neither ours nor the standard library's, whose paths begin with no host name.
func foreign(f runtime.Frame) bool {
	host, _, hasPath := strings.Cut(f.Function, "/")
	return inProgram(f) || !ours(f) && hasPath && strings.Contains(host, ".")
}
