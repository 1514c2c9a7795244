package connect

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxTextSize = 1 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decodeText takes UTF-8 as librdkafka does, and other lines as ISO 8859-1, which is all that Java takes.
func decodeText(content []byte) (string, error) {
	marked, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if err != nil || len(marked) > maxTextSize || strings.ContainsRune(marked, 0) {
		return "", errors.New("give text of up to 1 MiB")
	}
	var text strings.Builder
	for line := range strings.Lines(lineEnds.Replace(marked)) {
		if !utf8.ValidString(line) {
			line = asLatin1(line)
		}
		text.WriteString(line)
	}
	return text.String(), nil
}

// asLatin1 takes each byte for a character.
func asLatin1(text string) string {
	decoded, _ := charmap.ISO8859_1.NewDecoder().String(text) // Every byte is valid.
	return decoded
}

// readings returns what the passwords that are given may stand for. Java reads an ü
// in UTF-8 as Ã¼, and a store that was made from the same file has that as its password.
func readings(passwords ...setting) (all []string) {
	for _, password := range passwords {
		for _, reading := range []string{password.value, asLatin1(password.value)} {
			if reading != "" && !slices.Contains(all, reading) {
				all = append(all, reading)
			}
		}
	}
	return all
}
