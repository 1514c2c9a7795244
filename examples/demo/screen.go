package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/trend"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

const shownProblems = 3

// screen shows frames. On a terminal each replaces the last, below the story
// so far. Anywhere else it prints plain lines.
type screen struct {
	out      io.Writer
	terminal *os.File // nil if out is none
	began    time.Time

	mu     sync.Mutex
	pinned []string // at the top of each frame
	frame  []string // now on the terminal
	trends map[string]trend.Line
}

func newScreen(out io.Writer) *screen {
	s := &screen{out: out, began: time.Now(), trends: map[string]trend.Line{}}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.terminal = file
	}
	return s
}

func (s *screen) stamp() string { return fmt.Sprintf("%5.1fs  ", time.Since(s.began).Seconds()) }

// say tells what is happening.
func (s *screen) say(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.write(s.stamp()+text+"\n", s.frame)
}

// pin tells something that must not scroll away.
func (s *screen) pin(text string) {
	if s.terminal == nil {
		s.say(text)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pinned = []string{"", text}
}

// show draws a reading.
func (s *screen) show(r *overview.Reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal == nil {
		s.write(s.plainLines(r), nil)
		return
	}
	s.write("", s.fit(slices.Concat(s.pinned, s.draw(r))))
}

// write erases the frame, adds text that stays, and draws a new frame.
func (s *screen) write(text string, frame []string) {
	if len(s.frame) > 0 {
		text = fmt.Sprintf("\r\x1b[%dA\x1b[J", len(s.frame)) + text
	}
	for _, line := range frame {
		text += line + "\n"
	}
	s.frame = frame
	_, _ = io.WriteString(s.out, text) // There is nowhere else to say that it failed.
}

// problemLines returns the most urgent problems, one for each step that has any.
func problemLines(r *overview.Reading) (lines []string) {
	shown := map[string]bool{}
	for _, p := range r.Problems {
		if shown[p.Step] || len(shown) == shownProblems {
			continue
		}
		level := "note: "
		if p.Critical {
			level = "CRITICAL: "
		}
		shown[p.Step], lines = true, append(lines, level+p.Text)
		if p.Line != "" && p.Problem == verdict.HandlerStuck {
			lines = append(lines, "  "+p.Place()+", is blocked at "+p.Line)
		}
	}
	for _, note := range r.Notes[:min(len(r.Notes), shownProblems-len(shown))] {
		lines = append(lines, "note: "+note)
	}
	return lines
}

func (s *screen) plainLines(r *overview.Reading) string {
	var out strings.Builder
	for _, line := range problemLines(r) {
		out.WriteString(s.stamp() + "  " + line + "\n")
	}
	for _, t := range tables(r) {
		for _, row := range t.rows {
			out.WriteString(s.stamp() + "  " + t.title + " " + row.name)
			for _, c := range row.cells {
				if c.value.Known {
					out.WriteString(" " + c.title + "=" + c.String())
				}
			}
			out.WriteString("\n")
		}
	}
	return out.String()
}

func (s *screen) draw(r *overview.Reading) []string {
	var text strings.Builder
	if problems := problemLines(r); len(problems) > 0 {
		text.WriteString("\n" + strings.Join(problems, "\n") + "\n")
	}
	for _, t := range tables(r) {
		text.WriteString("\n" + t.title)
		for _, c := range t.rows[0].cells {
			text.WriteString("\t" + c.title)
		}
		for _, row := range t.rows {
			text.WriteString("\n" + row.name)
			for _, c := range row.cells {
				text.WriteString("\t" + s.drawCell(t.title+row.name+c.title, c))
			}
		}
		text.WriteString("\n")
	}
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 7, 0, 2, ' ', 0)
	_, _ = io.WriteString(columns, text.String()) // A Builder does not fail.
	_ = columns.Flush()
	return strings.Split(strings.TrimSuffix(aligned.String(), "\n"), "\n")
}

func (s *screen) drawCell(id string, c cell) string {
	if !c.trend {
		return c.String()
	}
	s.trends[id] = s.trends[id].Add(c.value.N, c.value.Known)
	return fmt.Sprintf("%-5s %s", c, s.trends[id])
}

// fit cuts a frame to the terminal, since lines that wrap or scroll cannot be erased.
func (s *screen) fit(frame []string) []string {
	width, height, err := term.GetSize(int(s.terminal.Fd()))
	if err != nil || width < 2 || height < 2 {
		return frame
	}
	if len(frame) >= height {
		frame = slices.DeleteFunc(frame, func(line string) bool { return line == "" })
	}
	frame = frame[:min(len(frame), height-1)]
	for i, line := range frame {
		runes := []rune(strings.TrimRight(line, " "))
		frame[i] = string(runes[:min(len(runes), width-1)])
	}
	return frame
}
