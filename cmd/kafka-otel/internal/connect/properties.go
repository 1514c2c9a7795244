package connect

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

const blanks = " \t\f"

var (
	keyAndValue = regexp.MustCompile(`^((?:[^\\=: \t\f]|\\.)*)[ \t\f]*[=:]?[ \t\f]*(.*)$`)

	// A character beyond U+FFFF is two escapes, so those in a row go together.
	propertyEscape = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|\\.`)
)

// parseProperties reads a file as java.util.Properties does. Its errors quote nothing.
func parseProperties(content []byte) (all []setting, _ error) {
	text, err := decodeText(content)
	if err != nil {
		return nil, fmt.Errorf("this is no properties file: %w", err)
	}
	var joined strings.Builder
	for i, line := range strings.Split(text+"\n", "\n") {
		line = strings.TrimLeft(line, blanks)
		if joined.Len() == 0 && (line == "" || line[0] == '#' || line[0] == '!') {
			continue
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			joined.WriteString(line[:len(line)-1])
			continue
		}
		parts := keyAndValue.FindStringSubmatch(joined.String() + line)
		key, keyOK := unescapeProperty(parts[1])
		value, valueOK := unescapeProperty(parts[2])
		if !keyOK || !valueOK {
			return nil, fmt.Errorf(`line %d has a \ that must be written \\`, i+1)
		}
		all = append(all, setting{key, value})
		joined.Reset()
	}
	return all, nil
}

func unescapeProperty(text string) (_ string, ok bool) {
	ok = true
	text = propertyEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if i := strings.IndexByte("tnrf", escape[1]); i >= 0 {
			return "\t\n\r\f"[i : i+1]
		}
		if escape[1] != 'u' {
			return escape[1:]
		}
		var units []uint16
		for digits := range strings.SplitSeq(escape[2:], `\u`) {
			unit, err := strconv.ParseUint(digits, 16, 16)
			units, ok = append(units, uint16(unit)), ok && err == nil
		}
		return string(utf16.Decode(units))
	})
	return text, ok
}
