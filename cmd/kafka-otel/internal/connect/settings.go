package connect

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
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
	literal     map[string]bool    // the names of those that are to be taken as they are
	environment map[string]string
	inUTF8      bool // the file has characters that Java reads otherwise
	files       files
	warnings    []error
	err         error
}

// nested returns empty settings with the same surroundings, and an error of their own.
func (s *settings) nested() *settings {
	return &settings{values: map[string]setting{}, literal: s.literal, environment: s.environment, inUTF8: s.inUTF8, files: s.files}
}

func (s *settings) failf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

// warn is for a setting that is likely a mistake, and that Kafka's tools pass over.
func (s *settings) warn(text string) { s.warnings = append(s.warnings, errors.New("warning: "+text)) }

// take returns the setting that has these keys as its spellings. Java's comes first, and wins.
func (s *settings) take(keys ...string) (found setting) {
	for _, key := range keys {
		next, given := s.values[key]
		delete(s.values, key)
		if !given {
			continue
		}
		if next.value = s.expand(next); found.value == "" {
			found = next
		} else if next.value != found.value {
			s.prefer(found, next)
		}
	}
	return found
}

// prefer says that a setting wins over others for the same thing, if any are given.
func (s *settings) prefer(winner setting, others ...setting) {
	for _, other := range others {
		if other.value != "" {
			s.warn(other.name + " is ignored, since " + winner.name + " is given")
		}
	}
}

// choose returns the choice that a setting names, in any letter case. If it is empty, that is the first.
func (s *settings) choose(given setting, choices ...string) string {
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, given.word()) })
	if i < 0 && given.word() != "" {
		s.failf("%s: kafka-otel supports only %s", given, strings.Join(choices, ", "))
	}
	return choices[max(i, 0)]
}

// chooseClass takes a setting that names a Java class, which must be one of Kafka's own.
func (s *settings) chooseClass(key string, names ...string) string {
	class := s.take(key)
	if strings.HasPrefix(class.word(), "org.apache.kafka.") {
		class.value = simpleName(class.word())
	}
	return s.choose(class, names...)
}

// duration returns 0 for a setting that is not given. unit is a second or a millisecond.
func (s *settings) duration(given setting, unit time.Duration) time.Duration {
	n, err := strconv.ParseInt(given.word(), 10, 64)
	if given.word() != "" && (err != nil || n < 0) {
		s.failf("%s: give a whole number of %s", given, map[time.Duration]string{time.Second: "seconds", time.Millisecond: "milliseconds"}[unit])
	}
	return time.Duration(min(n, math.MaxInt32)) * unit
}

// readFile returns the file that a setting names.
func (s *settings) readFile(location setting) []byte {
	content, err := s.files.read(location.word())
	if err != nil {
		s.failf("%s: %w", location, withoutPath(err))
	}
	return content
}

// ignore drops the settings whose keys begin with one of prefixes.
func (s *settings) ignore(prefixes ...string) {
	maps.DeleteFunc(s.values, func(key string, _ setting) bool { return hasPrefix(key, prefixes) })
}

// idleKeys begin the keys that Kafka knows, and that change nothing for this client.
var idleKeys = []string{
	// A broker's.
	"ssl.client.auth", "ssl.principal.mapping.rules", "ssl.allow.", "sasl.enabled.mechanisms", "sasl.server.",
	"sasl.mechanism.inter.broker.protocol", "sasl.mechanism.controller.protocol", "security.inter.broker.protocol",
	// The check of a token, which is the broker's, though Java's client repeats it.
	"sasl.oauthbearer.jwks.", "sasl.oauthbearer.expected.", "sasl.oauthbearer.allow.", "sasl.oauthbearer.clock.skew.",
	"sasl.oauthbearer.scope.claim.name", "sasl.oauthbearer.sub.claim.name", "sasl.oauthbearer.jwt.validator.class",
	// A choice among Java's implementations of the same thing.
	"ssl.keymanager.algorithm", "ssl.trustmanager.algorithm", "ssl.secure.random.implementation", "ssl.provider", "security.providers",
	// When a Java client renews or retries a login.
	"sasl.login.refresh.", "sasl.login.retry.", "sasl.login.connect.timeout.ms", "sasl.login.read.timeout.ms",
	// Another mechanism's, or about when Kafka's clients run kinit.
	"sasl.kerberos.",
}

// warnOfRest names the settings with one of prefixes that nothing has taken,
// since a connection without them may be less safe than the user believes.
func (s *settings) warnOfRest(prefixes ...string) {
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if left := s.values[key]; left.value != "" && hasPrefix(key, prefixes) && !hasPrefix(key, idleKeys) {
			s.warn(strconv.Quote(left.name) + " is ignored, as Kafka's tools ignore it: check its spelling")
		}
	}
}

func hasPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
