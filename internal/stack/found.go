package stack

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
)

const (
	// shownStacks and shownFrames keep the evidence to the size of a log line.
	shownStacks = 3
	shownFrames = 48
)

// Found is the stack of a goroutine, as text. It has functions, files and lines, and never a value.
type Found struct {
	Text string

	// Line is the innermost in the program's own code, such as "billing.go:42, in main.charge". It is empty if that is in doubt.
	Line string

	// Candidates counts the different stacks that fit the clue. With more than one, Text has the first few, and says so.
	Candidates int
}

// Find returns the stacks that fit a clue.
func (p Profile) Find(c Clue) Found {
	if !c.Known() {
		return Found{}
	}
	fit := slices.DeleteFunc(slices.Clone(p), func(t *trace) bool { return !c.matches(t) })
	if all := slices.Clone(fit); c.readers {
		fit = slices.DeleteFunc(fit, func(t *trace) bool {
			depth := t.receiver()
			return depth >= 0 && slices.ContainsFunc(all, func(busy *trace) bool { return fork(t, busy) == depth && busy.receiver() != depth })
		})
	}
	if len(fit) == 0 && c.exists {
		fit = slices.DeleteFunc(slices.Clone(p), func(t *trace) bool { return !t.cut })
	}
	var texts, lines []string
	for _, t := range fit {
		if text := t.String(); !slices.Contains(texts, text) { // Two may differ only in their marks.
			texts, lines = append(texts, text), append(lines, t.line())
		}
	}
	found := Found{Candidates: len(texts)}
	if len(slices.Compact(lines)) == 1 {
		found.Line = lines[0]
	}
	for i, text := range texts[:min(len(texts), shownStacks)] {
		heading := "the goroutine " + c.role
		if len(texts) > 1 {
			heading = fmt.Sprintf("possibly %s (%d of %d)", heading, i+1, len(texts))
		}
		found.Text += heading + ":\n" + text + "\n"
	}
	found.Text = strings.TrimSpace(found.Text)
	return found
}

// Panicking is for a deferred function. It returns the stack at the panic, or false if runtime.Goexit has called that function.
func Panicking() (Found, bool) {
	pcs := make([]uintptr, 128)
	t := newTrace(pcs[:runtime.Callers(2, pcs)])
	for i, f := range slices.Backward(t.frames) {
		switch f.Function {
		case "runtime.gopanic":
			t.frames = t.frames[:i]
			return Found{Text: "the goroutine that panicked:\n" + strings.TrimSpace(t.String()), Line: t.line(), Candidates: 1}, true
		case "runtime.Goexit":
			return Found{}, false
		}
	}
	return Found{}, false
}

// telling returns the frames that are worth reading, innermost first. Where the runtime is, or we only pass
// a call on, the frame that the application has called stands for the rest.
func (t *trace) telling() (frames []runtime.Frame) {
	inRuntime := func(f runtime.Frame) bool { return strings.HasPrefix(f.Function, "runtime.") }
	passedOn := false
	for i, f := range slices.Backward(t.frames) {
		var caller runtime.Frame
		if i > 0 {
			caller = t.frames[i-1]
		}
		passedOn = passedOn || foreign(f)
		if noise := inRuntime(f) && (i == 0 || inRuntime(caller)) || passedOn && ours(f) && ours(caller); !noise {
			frames = append(frames, f)
		}
	}
	return frames
}

// String lists the frames as Go does.
func (t *trace) String() string {
	frames := t.telling()
	var text strings.Builder
	for i, f := range frames {
		switch hidden := len(frames) - shownFrames; {
		case i < shownFrames/2 || i >= shownFrames/2+hidden:
			fmt.Fprintf(&text, "%s\n\t%s:%d\n", f.Function, f.File, f.Line)
		case i == shownFrames/2:
			fmt.Fprintf(&text, "... %d more\n", hidden)
		}
	}
	if t.cut {
		text.WriteString("... and the frames that called these\n")
	}
	return text.String()
}

// line goes by the innermost marked call, since what has called that is not what is blocked.
func (t *trace) line() string {
	frames := t.frames
	if len(t.marks) > 0 {
		frames = frames[min(t.marks[0].inner, len(frames)):]
	}
	for _, wanted := range []func(runtime.Frame) bool{inProgram, foreign} {
		for _, f := range slices.Backward(frames) {
			if wanted(f) {
				return fmt.Sprintf("%s:%d, in %s", path.Base(f.File), f.Line, f.Function[strings.LastIndex(f.Function, "/")+1:])
			}
		}
	}
	return ""
}
