package main

import (
	"strings"

	"golang.org/x/text/width"
)

// runeWidth is how many columns of a terminal r takes, at most.
func runeWidth(r rune) int {
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

func textWidth(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

// shorten keeps both ends, since generated names differ at one or the other.
func shorten(name string, room int) string {
	if textWidth(name) <= room {
		return name
	}
	runes := []rune(name)
	head, tail, used := 0, len(runes), 1
	for ; used+runeWidth(runes[head]) <= min(room/2+1, room); head++ {
		used += runeWidth(runes[head])
	}
	for ; used+runeWidth(runes[tail-1]) <= room; tail-- {
		used += runeWidth(runes[tail-1])
	}
	return string(runes[:head]) + "…" + string(runes[tail:])
}

// fitLine leaves out the last words of a line that is too long, so that the terminal cuts no number. A room of 0 is no limit.
func fitLine(line string, room int) string {
	if room <= 0 || textWidth(line) <= room {
		return line
	}
	fits, used := 0, textWidth(" …")
	for i, r := range line {
		if r == ' ' {
			fits = i
		}
		if used += runeWidth(r); used > room {
			break
		}
	}
	return strings.TrimLeft(strings.TrimRight(line[:fits], " ")+" …", " ")
}
