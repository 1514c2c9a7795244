package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/trend"
)

// table returns a heading and a line for each group. If width is above 0, long
// names give way so that the numbers fit in it. trends may be nil.
func table(groups []*overview.Group, trends map[string]trend.Line, width int) []string {
	names, cells := []string{"GROUP"}, new(strings.Builder)
	columns := tabwriter.NewWriter(cells, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "STATE\tMEMBERS\tLAG\tLAG TIME\tUNTIL LOSS\tTREND")
	for _, g := range groups {
		state := overview.Absent
		if g.State != nil {
			state = *g.State
		}
		names = append(names, overview.Name(g.Group))
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\t%s\n", state, g.Members.Format(0), g.LagText(), g.LagTime.Duration(), g.LossText(),
			cmp.Or(strings.TrimLeft(trends[g.Group].String(), " "), overview.Absent))
	}
	_ = columns.Flush() // A Builder does not fail.
	lines := strings.Split(strings.TrimSuffix(cells.String(), "\n"), "\n")

	room := widest(names)
	if width > 0 {
		room = min(room, max(width-len(lines[0])-(trend.Length-len("TREND"))-2, 12))
	}
	for i, name := range names {
		lines[i] = fmt.Sprintf("%-*s  %s", room, shorten(name, room), lines[i])
	}
	return lines
}

func widest(texts []string) (width int) {
	for _, text := range texts {
		width = max(width, utf8.RuneCountInString(text))
	}
	return width
}

// shorten keeps both ends, since generated names differ at one or the other.
func shorten(name string, room int) string {
	runes := []rune(name)
	if len(runes) <= room {
		return name
	}
	return string(runes[:room/2]) + "…" + string(runes[len(runes)-(room-room/2-1):])
}
