package connect

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Kafka's own config providers.
const (
	variableProvider  = "EnvVarConfigProvider"
	fileProvider      = "FileConfigProvider"
	directoryProvider = "DirectoryConfigProvider"
)

// usualProviders work without config.providers.
var usualProviders = map[string]string{"env": variableProvider, "file": fileProvider}

// reference is how a Java client takes a value from a config provider: ${PROVIDER:[PATH:]KEY}.
var reference = regexp.MustCompile(`\$\{([\w.-]+):(?:([^}]*?):)?([^}]*)\}`)

func (s *settings) expand(given setting) string {
	if s.literal[given.name] {
		return given.value
	}
	return strings.TrimSpace(reference.ReplaceAllStringFunc(given.value, func(text string) string {
		match := reference.FindStringSubmatch(text)
		provider, path, key := match[1], match[2], match[3]
		class := cmp.Or(s.values[normalKey("config.providers."+provider+".class")].word(), usualProviders[provider])
		switch simpleName(class) {
		case "":
			return text // It is part of a password.
		case variableProvider:
			value, isSet := s.environment[key]
			if !isSet {
				s.failf("%s needs the variable %s, which is not set", given.name, key)
			}
			return value
		case fileProvider:
			return s.propertyOf(setting{"the file in " + given.name, path}, key)
		case directoryProvider:
			return strings.TrimSpace(string(s.readFile(setting{"the file in " + given.name, filepath.Join(path, key)})))
		}
		s.failf("%s uses the config provider %s, whose class is not one of Kafka's own", given.name, provider)
		return ""
	}))
}

func (s *settings) propertyOf(file setting, key string) string {
	all, err := parseProperties(s.readFile(file))
	if err != nil {
		s.failf("%s: %w", file, err)
	}
	for _, property := range slices.Backward(all) {
		if property.name == key {
			return property.value
		}
	}
	s.failf("%s: it has no key %q", file, key)
	return ""
}

// simpleName is a Java class without its package.
func simpleName(class string) string { return class[strings.LastIndexAny(class, ".$")+1:] }
