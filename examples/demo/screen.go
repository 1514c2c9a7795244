package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/kafkaotel/kafka-otel/internal/trend"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
)

// screen shows frames. On a terminal each replaces the last, below the story
// so far. Anywhere else it prints plain lines.
type screen struct {
	out      io.Writer
	terminal *os.File // nil if out is none
	began    time.Time

	mu     sync.Mutex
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

// show draws what the receiver got.
func (s *screen) show(points otelkafkatest.Points) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal == nil {
		s.write(s.plainLines(points), nil)
		return
	}
	s.write("", s.fit(s.draw(points)))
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

func (s *screen) plainLines(points otelkafkatest.Points) string {
	var out strings.Builder
	for _, t := range tables {
		for _, row := range t.rows(points) {
			out.WriteString(s.stamp() + "  " + t.title + " " + row)
			for _, c := range t.columns {
				if v := c.read(points.With(t.key.String(row))); v.present {
					out.WriteString(" " + c.title + "=" + c.format(v))
				}
			}
			out.WriteString("\n")
		}
	}
	return out.String()
}

func (s *screen) draw(points otelkafkatest.Points) []string {
	var text strings.Builder
	for _, t := range tables {
		rows := t.rows(points)
		if len(rows) == 0 {
			continue
		}
		text.WriteString("\n" + t.title)
		for _, c := range t.columns {
			text.WriteString("\t" + c.title)
		}
		for _, row := range rows {
			text.WriteString("\n" + row)
			for _, c := range t.columns {
				text.WriteString("\t" + s.drawCell(t.title+row+c.title, c, c.read(points.With(t.key.String(row)))))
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

func (s *screen) drawCell(id string, c column, v cell) string {
	if !c.trend {
		return c.format(v)
	}
	s.trends[id] = s.trends[id].Add(v.value, v.present)
	return fmt.Sprintf("%-5s %s", c.format(v), s.trends[id])
}

// fit cuts a frame to the terminal, since lines that wrap or scroll cannot be erased.
func (s *screen) fit(frame []string) []string {
	width, height, err := term.GetSize(int(s.terminal.Fd()))
	if err != nil || width < 2 || height < 2 {
		return frame
	}
	frame = frame[:min(len(frame), height-1)]
	for i, line := range frame {
		runes := []rune(strings.TrimRight(line, " "))
		frame[i] = string(runes[:min(len(runes), width-1)])
	}
	return frame
}
