package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/kafkaotel/kafka-otel/internal/trend"
)

const absent = "-"

// table returns a heading and a line for each group. If width is above 0, long
// names give way so that the numbers fit in it. trends may be nil.
func table(groups []groupRow, trends map[string]trend.Line, width int) []string {
	names, cells := []string{"GROUP"}, new(strings.Builder)
	columns := tabwriter.NewWriter(cells, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "STATE\tMEMBERS\tLAG\tLAG TIME\tUNTIL LOSS\tTREND")
	for _, g := range groups {
		state, members := absent, absent
		if g.State != nil {
			state = *g.State
		}
		if g.Members != nil {
			members = strconv.FormatInt(*g.Members, 10)
		}
		names = append(names, cmp.Or(printable(g.Group), `""`))
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\t%s\n", state, members, g.lagText(), duration(g.LagTime), g.lossText(),
			cmp.Or(strings.TrimLeft(trends[g.Group].String(), " "), absent))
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

// lagText ends with + if some partitions' lag is not known.
func (b *backlog) lagText() string {
	switch {
	case b.Lag == nil:
		return absent
	case b.Unknowns > 0:
		return strconv.FormatInt(*b.Lag, 10) + "+"
	default:
		return strconv.FormatInt(*b.Lag, 10)
	}
}

func (b *backlog) lossText() string {
	if b.lost() {
		return "LOST"
	}
	return duration(b.LossIn)
}

// duration has the two largest units. It rounds down, so a time left errs early.
func duration(seconds *float64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch s := int64(value(seconds)); {
	case seconds == nil:
		return absent
	case s < minute:
		return fmt.Sprintf("%ds", s)
	case s < hour:
		return fmt.Sprintf("%dm%02ds", s/minute, s%minute)
	case s < day:
		return fmt.Sprintf("%dh%02dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd%02dh", s/day, s%day/hour)
	}
}
