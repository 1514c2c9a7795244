package connect

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// jaasEntry is a login module with its options, whose names are as Java spells them.
type jaasEntry struct {
	module  string
	options map[string]string
}

// The tokens of Java's StreamTokenizer, as Kafka and the JDK set it up for JAAS.
var (
	// One slash begins a comment too.
	jaasSpace = regexp.MustCompile(`^(?:[\x00- ]|/\*(?s:.*?)(?:\*/|$)|/[^\r\n]*)*`)
	jaasWord  = regexp.MustCompile(`^[A-Za-z_$*\x{A0}-\x{10FFFF}][\w$*.\-\x{A0}-\x{10FFFF}]*`)
	// The end of a line closes a quote.
	jaasQuoted = regexp.MustCompile(`^(?:"((?:[^"\\\r\n]|\\(?s:.))*)"?|'((?:[^'\\\r\n]|\\(?s:.))*)'?)`)
	jaasEscape = regexp.MustCompile(`\\(?:[0-3][0-7]{0,2}|[4-7][0-7]?|(?s:.))`)

	// jaasBare is a value that Java wants in quotes, such as a number.
	jaasBare = regexp.MustCompile(`^[^\s;"']+`)
)

// jaasReader keeps the first error, and from then on is at the end. Its errors quote nothing.
type jaasReader struct {
	text, rest string
	lenient    bool
	err        error
}

// parseJAAS reads the value of sasl.jaas.config.
func parseJAAS(text string) ([]jaasEntry, error) {
	return readJAAS(text, func(r *jaasReader) (entries []jaasEntry) {
		for !r.atEnd() {
			entries = append(entries, r.entry())
		}
		return entries
	})
}

// parseJAASFile returns the entries in one section of a file.
func parseJAASFile(text, section string) ([]jaasEntry, error) {
	return readJAAS(text, func(r *jaasReader) (entries []jaasEntry) {
		for !r.atEnd() {
			name := r.name("the name of a section")
			r.expect("{")
			for r.err == nil && !r.skip("}") {
				if entry := r.entry(); name == section {
					entries = append(entries, entry)
				}
			}
			r.semicolon()
		}
		return entries
	})
}

// readJAAS reads as Java does. Only what Java refuses is read again, with leave to omit quotes and the last semicolon.
func readJAAS(text string, read func(*jaasReader) []jaasEntry) (_ []jaasEntry, err error) {
	for _, lenient := range []bool{false, true} {
		r := &jaasReader{text: text, rest: text, lenient: lenient}
		entries := read(r)
		if err = r.err; err == nil {
			return entries, nil
		}
	}
	return nil, err
}

func (r *jaasReader) entry() jaasEntry {
	entry := jaasEntry{module: r.name("a login module"), options: map[string]string{}}
	const flag = "required after the login module"
	if !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(r.name(flag))) {
		r.fail(flag)
	}
	for !r.atEnd() && r.rest[0] != ';' && r.rest[0] != '}' {
		name := r.name(`NAME="VALUE" or ;`)
		r.expect("=")
		entry.options[name] = r.value()
	}
	r.semicolon()
	return entry
}

func (r *jaasReader) value() string {
	const wanted = "a value in straight quotes"
	if r.lenient {
		r.rest = strings.TrimLeft(r.rest, " \t\r\n")
	} else {
		r.atEnd()
	}
	// Java takes a word processor's quotes for letters, and the broker then refuses the password.
	if strings.IndexAny(r.rest[:min(len(r.rest), len("“"))], "“”„‘’") == 0 {
		r.fail(wanted)
	}
	if bare := jaasBare.FindString(r.rest); r.lenient && bare != "" {
		r.rest = r.rest[len(bare):]
		return bare
	}
	return r.name(wanted)
}

// name reads a word, or text in quotes.
func (r *jaasReader) name(wanted string) string {
	r.atEnd()
	if quoted := jaasQuoted.FindStringSubmatch(r.rest); quoted != nil {
		if text := quoted[1] + quoted[2]; r.lenient && len(quoted[0]) < len(text)+2 {
			r.fail("a closing quote")
			return ""
		}
		r.rest = r.rest[len(quoted[0]):]
		return jaasEscape.ReplaceAllStringFunc(quoted[1]+quoted[2], unescapeJAAS)
	}
	word := jaasWord.FindString(r.rest)
	if r.rest = r.rest[len(word):]; word == "" {
		r.fail(wanted)
	}
	return word
}

func unescapeJAAS(escape string) string {
	if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
		return string(rune(code))
	}
	if i := strings.IndexByte("abfnrtv", escape[1]); i >= 0 {
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	return escape[1:]
}

// atEnd first passes space and comments.
func (r *jaasReader) atEnd() bool {
	r.rest = r.rest[len(jaasSpace.FindString(r.rest)):]
	return r.rest == ""
}

func (r *jaasReader) skip(sign string) (found bool) {
	r.atEnd()
	r.rest, found = strings.CutPrefix(r.rest, sign)
	return found
}

func (r *jaasReader) expect(sign string) {
	if !r.skip(sign) {
		r.fail(sign)
	}
}

func (r *jaasReader) semicolon() {
	if !r.lenient {
		r.expect(";")
	}
	for r.lenient && r.skip(";") {
		continue
	}
}

func (r *jaasReader) fail(wanted string) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d needs %s", 1+strings.Count(r.text[:len(r.text)-len(r.rest)], "\n"), wanted)
	}
	r.rest = ""
}
