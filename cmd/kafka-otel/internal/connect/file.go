package connect

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// variablePrefix makes a variable of a key: KAFKA_OTEL_SASL_PASSWORD is sasl.password.
	variablePrefix = "KAFKA_OTEL_"

	maxFileSize = 1 << 20
)

var dotted = strings.NewReplacer("_", ".", "-", ".")

func (s *settings) set(name, key, value string) {
	s.values[dotted.Replace(strings.ToLower(strings.TrimSpace(key)))] = setting{name, strings.TrimSpace(value)}
}

// load returns the settings of a file, and over them those of the environment.
func load(path string, environment []string) (*settings, error) {
	s := &settings{values: map[string]setting{}, environment: map[string]string{}}
	if path != "" {
		file, err := parse(path)
		if err != nil {
			return nil, fmt.Errorf("-config %s: %w", path, withoutPath(err))
		}
		for _, key := range file.Keys() {
			value, _ := file.Get(key)
			s.set(key, key, value)
		}
	}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		s.environment[name] = strings.TrimSpace(value) // A secret that was a file ends with a newline.
		if key, ours := strings.CutPrefix(name, variablePrefix); ours {
			s.set(name, key, value)
		}
	}
	return s, nil
}

func parse(path string) (*properties.Properties, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("this is no properties file: give UTF-8 text of up to 1 MiB")
	}
	// The library continues a line only across \n, and needs one at the end.
	text = append(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), "\n\n"...)
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		// Its message may quote the file.
		var line int
		_, _ = fmt.Sscanf(err.Error(), "properties: Line %d", &line)
		return nil, fmt.Errorf(`line %d is not KEY=VALUE, or has a \ that must be written \\`, line)
	}
	return parsed, nil
}
