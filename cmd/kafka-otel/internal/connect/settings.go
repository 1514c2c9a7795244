package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// setting is a value, with the name that the user gave it under. The zero value is one that was not given.
type setting struct{ name, value string }

// harmless matches a word, an address or a path. A key in the wrong setting, or a
// password that has slipped onto the same line, has spaces, = or @.
var harmless = regexp.MustCompile(`^[\pL\pN_./\\:~$\[\]-]+$`)

// String is for errors about a setting that is no secret.
func (s setting) String() string {
	if len(s.value) > 200 || !harmless.MatchString(s.value) {
		return s.name
	}
	return fmt.Sprintf("%s is %q", s.name, s.value)
}

// word is the value without the quotes that people put around it, and Kafka would keep.
func (s setting) word() string { return strings.Trim(s.value, `"'`) }

// settings is what has been given and not yet taken. Its methods keep the first
// error and go on with zero values, so the caller checks once, at the end.
type settings struct {
	values      map[string]setting // by key, in lower case and with dots
	environment map[string]string
	err         error
}

func (s *settings) failf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

// take returns the setting that has these keys as its spellings.
func (s *settings) take(keys ...string) (found setting) {
	for _, key := range keys {
		next, given := s.values[key]
		delete(s.values, key)
		if !given {
			continue
		}
		if next.value = s.expand(next); strings.ContainsRune(next.value, utf8.RuneError) {
			s.failf("%s is not UTF-8: save the file as that", next.name)
		}
		if found.value != "" && next.value != "" && next.value != found.value {
			s.failf("%s and %s differ: keep one", found.name, next.name)
		}
		if found.value == "" {
			found = next
		}
	}
	return found
}

// reference is how a Java client takes a value from a config provider.
var reference = regexp.MustCompile(`\$\{([\w.-]+):([^}]*)\}`)

func (s *settings) expand(given setting) string {
	return reference.ReplaceAllStringFunc(given.value, func(text string) string {
		match := reference.FindStringSubmatch(text)
		provider, name := match[1], match[2]
		class := s.values["config.providers."+strings.ToLower(provider)+".class"].value
		if provider == "env" || strings.HasSuffix(class, "EnvVarConfigProvider") {
			value, isSet := s.environment[name]
			if !isSet {
				s.failf("%s needs the variable %s, which is not set", given.name, name)
			}
			return value
		}
		if provider == "file" || class != "" {
			s.failf("%s uses the config provider %s, and only env is supported", given.name, provider)
		}
		return text // It is part of a password.
	})
}

// choose returns the choice that a setting names, in any letter case. If it is empty, that is the first.
func (s *settings) choose(given setting, choices ...string) string {
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, given.word()) })
	if i < 0 && given.word() != "" {
		s.failf("%s: kafka-otel supports only %s", given, strings.Join(choices, ", "))
	}
	return choices[max(i, 0)]
}

// milliseconds returns 0 for a setting that is not given.
func (s *settings) milliseconds(keys ...string) time.Duration {
	given := s.take(keys...)
	ms, err := strconv.ParseUint(given.word(), 10, 31)
	if given.value != "" && err != nil {
		s.failf("%s: give a whole number of milliseconds", given)
	}
	return time.Duration(ms) * time.Millisecond
}

// readFile returns the file that a setting names.
func (s *settings) readFile(location setting) []byte {
	content, err := os.ReadFile(location.word())
	if err != nil {
		s.failf("%s: %w", location, withoutPath(err))
	}
	return content
}

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// ignore drops the settings whose keys begin with one of prefixes.
func (s *settings) ignore(prefixes ...string) {
	maps.DeleteFunc(s.values, func(key string, _ setting) bool { return hasPrefix(key, prefixes) })
}

// refuseRest fails on a setting with one of prefixes that nothing has taken,
// since a connection without it may be less safe than the user believes.
func (s *settings) refuseRest(prefixes ...string) {
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if left := s.values[key]; left.value != "" && hasPrefix(key, prefixes) {
			s.failf("%s affects the connection, and kafka-otel does not support it: check its spelling, or remove it", left.name)
		}
	}
}

func hasPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
