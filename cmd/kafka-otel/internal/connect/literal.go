package connect

import (
	"fmt"
	"strings"
)

// setLiteral is for a value from a flag, in which ${env:NAME} is only text. It replaces the
// settings whose keys begin with one of rivals. A value that is empty sets and replaces nothing.
func (s *settings) setLiteral(given setting, key string, rivals ...string) {
	if given.value == "" {
		return
	}
	s.ignore(rivals...)
	if reference.MatchString(given.value) { // What a reference stands for is not expanded again.
		s.environment[given.name], given.value = given.value, "${env:"+given.name+"}"
	}
	s.set(given.name, key, given.value)
}

// setExactPassword keeps the spaces at the ends of a password for PLAIN or SCRAM.
// Every setting loses those, so such a password goes between the quotes of a JAAS login.
func (s *settings) setExactPassword(password setting) {
	if password.value == strings.TrimSpace(password.value) {
		s.setLiteral(password, "sasl.password")
		return
	}
	var escaped strings.Builder
	for _, b := range []byte(password.value) {
		if b < ' ' || b == '"' || b == '\\' {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	password.value = `PlainLoginModule required password="` + escaped.String() + `";`
	s.setLiteral(password, "sasl.jaas.config", "sasl.password")
}

// peek returns what [settings.take] would, and leaves it to be taken.
func (s *settings) peek(keys ...string) setting {
	for _, key := range keys {
		if given := s.values[key]; given.value != "" {
			return setting{given.name, s.expand(given)}
		}
	}
	return setting{}
}
