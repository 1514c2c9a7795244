package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/trend"
)

const (
	// A screen of our own, without a cursor, on which a long line is cut and does not wrap.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"

	home, eraseLine, eraseBelow = "\x1b[H", "\x1b[2K", "\x1b[J"

	shownProblems = 3
)

// show keeps the table on the terminal until ctx ends or the user quits.
func show(ctx context.Context, reader *overview.Reader, interval time.Duration) error {
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	// It fails if the input is no terminal, and Ctrl-C is then a signal as usual.
	if state, err := term.MakeRaw(int(os.Stdin.Fd())); err == nil {
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), state) }() // The terminal may have gone.
		go readKeys(quit)
	}
	fmt.Print(enterScreen)
	defer fmt.Print(leaveScreen)

	// Times move between rounds, and so may the window's size.
	ticker := time.NewTicker(min(interval, time.Second))
	defer ticker.Stop()
	var trends map[string]trend.Line
	for nextPoint := time.Now(); ctx.Err() == nil; {
		r, err := read(reader)
		if err != nil {
			return err
		}
		if !time.Now().Before(nextPoint) {
			trends, nextPoint = extend(trends, r.Groups), nextPoint.Add(interval)
		}
		r.Problems = recentErrors()
		width, height, _ := term.GetSize(int(os.Stdout.Fd())) // 0 is unknown.
		if _, err := fmt.Print(home + eraseLine + strings.Join(frame(r, trends, interval, width, height), "\r\n"+eraseLine) + eraseBelow); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	return nil
}

// readKeys waits for q, Ctrl-C or Ctrl-D. It ends with the process.
func readKeys(quit func()) {
	for key := make([]byte, 1); ; {
		if _, err := os.Stdin.Read(key); err != nil || strings.ContainsAny(string(key), "qQ\x03\x04") {
			quit()
			return
		}
	}
}

// extend adds each group's lag to its trend, and forgets the groups that have gone.
func extend(trends map[string]trend.Line, groups []*overview.Group) map[string]trend.Line {
	next := make(map[string]trend.Line, len(groups))
	for _, g := range groups {
		next[g.Group] = trends[g.Group].Add(g.Lag.N, g.Lag.Known)
	}
	return next
}

// frame returns the lines of a screen. A width or height of 0 is no limit.
func frame(r reading, trends map[string]trend.Line, interval time.Duration, width, height int) []string {
	lines := []string{fmt.Sprintf("%s  groups: %d, worst first  (q quits)", r.Time.Format(time.TimeOnly), len(r.Groups))}
	if r.stalest.N > (2*interval + 5*time.Second).Seconds() {
		lines = append(lines, "! some values are "+r.stalest.Duration()+" old")
	}
	for _, problem := range r.Problems[max(len(r.Problems)-shownProblems, 0):] {
		lines = append(lines, "! "+problem)
	}
	groups := r.Groups
	if room := max(height-len(lines)-2, 1); height > 0 && len(groups) > room {
		groups = groups[:room-1]
	}
	lines = append(append(lines, ""), table(groups, trends, width)...)
	if hidden := len(r.Groups) - len(groups); hidden > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", hidden))
	}
	for i, line := range lines {
		lines[i] = fitLine(line, width)
	}
	return lines
}
