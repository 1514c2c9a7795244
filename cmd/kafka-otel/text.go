package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// printable writes out, as Go would, each character that a terminal might obey
// or hide. Anyone who may join a group chooses its name.
func printable(text string) string {
	return replaceUnprintable(text, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

// printableJSON escapes what encoding/json lets through, such as DEL, the C1 controls and right-to-left marks.
func printableJSON(encoded string) string {
	return replaceUnprintable(encoded, func(r rune) (escaped string) {
		if r == '\n' { // Inside a string it is escaped already.
			return "\n"
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

func replaceUnprintable(text string, replace func(r rune) string) string {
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

// libraryPrefix tells a program's wrappers apart. Here there is only one client.
var libraryPrefix = regexp.MustCompile(`^(kafka-otel: (client "(?:[^"\\]|\\.)*": )?|grouplag: )`)

// errorLine is err as one line that is safe to print.
func errorLine(err error) string {
	return printable(strings.ReplaceAll(libraryPrefix.ReplaceAllString(err.Error(), ""), "\n", "; "))
}
