package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/trend"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

const (
	gap = "  " // between columns

	// shortName is what a name is shortened to before any column is left out.
	shortName = 12
)

// column has its heading as the first cell.
type column struct {
	cells []string
	width int
}

func newColumn(heading string, groups []*overview.Group, cell func(g *overview.Group) string) *column {
	c := &column{cells: []string{heading}, width: len(heading)}
	for _, g := range groups {
		text := cell(g)
		c.cells, c.width = append(c.cells, text), max(c.width, textWidth(text))
	}
	return c
}

// isEmpty reports whether no group has a value.
func (c *column) isEmpty() bool {
	return !slices.ContainsFunc(c.cells[1:], func(cell string) bool { return cell != overview.Absent })
}

// table returns a heading and a line for each group. If width is above 0, long names
// give way and then whole columns, since half a number would pass for a smaller one. trends may be nil.
func table(groups []*overview.Group, trends map[string]trend.Line, width int) []string {
	var (
		name     = newColumn("GROUP", groups, func(g *overview.Group) string { return words.Name(g.Group) })
		state    = newColumn("STATE", groups, func(g *overview.Group) string { return *cmp.Or(g.State, new(overview.Absent)) })
		members  = newColumn("MEMBERS", groups, func(g *overview.Group) string { return g.Members.Format(0) })
		lag      = newColumn("LAG", groups, (*overview.Group).LagText)
		lagTime  = newColumn("LAG TIME", groups, func(g *overview.Group) string { return g.LagTime.Duration() })
		loss     = newColumn("UNTIL LOSS", groups, (*overview.Group).LossText)
		input    = newColumn("INPUT/S", groups, func(g *overview.Group) string { return g.InputRate.Rate() })
		commits  = newColumn("COMMITTED/S", groups, func(g *overview.Group) string { return g.CommitRate.Rate() })
		catchUp  = newColumn("CATCH-UP", groups, func(g *overview.Group) string { return g.CatchUp.Duration() })
		needed   = newColumn("NEEDED", groups, func(g *overview.Group) string { return g.Needed.Format(0) })
		problem  = newColumn("PROBLEM", groups, problemText)
		trendBar = newColumn("TREND", groups, func(g *overview.Group) string {
			return cmp.Or(strings.TrimLeft(trends[g.Group].String(), " "), overview.Absent)
		})
	)
	trendBar.width = trend.Length // The other columns stay where they are while it grows.
	columns := []*column{name, state, members, needed, lag, lagTime, loss, input, commits, catchUp, problem, trendBar}
	for _, optional := range []*column{needed, input, commits, catchUp, problem} {
		if optional.isEmpty() {
			columns = without(columns, optional)
		}
	}
	if width > 0 {
		for _, spare := range []*column{commits, input, needed, catchUp, trendBar, state, members, loss, lagTime, problem} {
			if roomForNames(columns, width) < min(name.width, shortName) {
				columns = without(columns, spare)
			}
		}
		if roomForNames(columns, width) < 1 {
			columns = without(columns, lag)
		}
		name.width = min(name.width, roomForNames(columns, width))
	}
	lines := make([]string, len(name.cells))
	for i := range lines {
		var line strings.Builder
		for _, c := range columns {
			cell := shorten(c.cells[i], c.width)
			line.WriteString(cell + strings.Repeat(" ", c.width-textWidth(cell)) + gap)
		}
		lines[i] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

func without(columns []*column, unwanted *column) []*column {
	return slices.DeleteFunc(columns, func(c *column) bool { return c == unwanted })
}

// roomForNames is what the other columns leave of a width.
func roomForNames(columns []*column, width int) int {
	for _, c := range columns[1:] {
		width -= len(gap) + c.width
	}
	return width
}

// problemText has capitals for a problem that is critical.
func problemText(g *overview.Group) string {
	switch {
	case g.Problem == nil:
		return overview.Absent
	case g.Level == verdict.Critical:
		return strings.ToUpper(string(*g.Problem))
	default:
		return string(*g.Problem)
	}
}
