package connect

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// variablePrefix makes a variable of a key: KAFKA_OTEL_SASL_PASSWORD is sasl.password.
const variablePrefix = "KAFKA_OTEL_"

var dotted = strings.NewReplacer("_", ".", "-", ".")

func normalKey(key string) string { return dotted.Replace(strings.ToLower(strings.TrimSpace(key))) }

func (s *settings) set(name, key, value string) {
	s.values[normalKey(key)] = setting{name, strings.TrimSpace(value)}
}

// load returns the settings of a file, and over them those of the environment.
func load(path string, environment []string) (*settings, error) {
	s := &settings{values: map[string]setting{}, literal: map[string]bool{}, environment: map[string]string{}, files: files{}}
	if path != "" {
		content, err := readLimited(path)
		if err != nil {
			return nil, fmt.Errorf("-config %s: %w", path, withoutPath(err))
		}
		all, err := parseProperties(content)
		if err != nil {
			return nil, fmt.Errorf("-config %s: %w", path, err)
		}
		for _, property := range all {
			s.set(property.name, property.name, property.value)
		}
		s.inUTF8 = utf8.Valid(content) && utf8.RuneCount(content) < len(content)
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
