// Package words puts numbers, and names from outside, into sentences for people.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Time gives d in one unit. It rounds down, so a time left errs early.
func Time(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%d h", d/time.Hour)
	default:
		return fmt.Sprintf("%d days", d/day)
	}
}

// Count gives a number of things, such as "1 record" or "2 records".
func Count(n int64, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return strconv.FormatInt(n, 10) + " " + thing
}

// Rate gives records a second in whole numbers, or with two digits if there are few.
func Rate(rate float64) string {
	decimals := 0
	if rate > 0 {
		decimals = min(max(1-int(math.Floor(math.Log10(rate))), 0), 4)
	}
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Round(rate*scale)/scale, 'f', -1, 64)
}

// Printable writes out, as Go would, each character that a terminal or a browser
// might obey or hide. Anyone who may join a group chooses its name.
func Printable(text string) string {
	return ReplaceUnprintable(text, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

// ReplaceUnprintable is [Printable] with escapes of the caller's.
func ReplaceUnprintable(text string, replace func(r rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(replace(r))
		}
	}
	return out.String()
}

// Cut is [Printable] for a text that may be long, and keeps about that many bytes of it.
func Cut(text string, length int) string {
	var out strings.Builder
	for _, r := range text {
		if out.Len() >= length {
			return out.String() + "…"
		}
		out.WriteString(Printable(string(r)))
	}
	return out.String()
}

// Name is [Printable] for a name, as a group's, that may be empty or have a space at one end. Quotes then show that.
func Name(name string) string {
	if name == "" || strings.Trim(name, " ") != name {
		return `"` + Printable(name) + `"`
	}
	return Printable(name)
}
