package connect

import (
	"os"
	"regexp"
	"strings"
)

// javaVariables give options to the JVM of Kafka's tools. A later one wins.
var javaVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "KAFKA_JVM_PERFORMANCE_OPTS", "KAFKA_OPTS", "_JAVA_OPTIONS"}

var (
	javaOption = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	quotedPart = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)

	// propertyReference is ${NAME}, or ${{TEXT}}, which stays as it is.
	propertyReference = regexp.MustCompile(`(?s)\$\{\{.*?(?:\}\}|$)|\$\{[^}]*\}`)
)

// systemProperty returns what -DNAME=VALUE gives to Kafka's tools.
func (s *settings) systemProperty(name string) (found setting) {
	for _, variable := range javaVariables {
		for _, option := range javaOption.FindAllString(s.environment[variable], -1) {
			if value, is := strings.CutPrefix(quotedPart.ReplaceAllString(option, "$1$2"), "-D"+name+"="); is {
				found = setting{"-D" + name + " in " + variable, value}
			}
		}
	}
	return found
}

// withSystemProperties fills in each ${NAME}, as Java does in a JAAS file and its path.
func (s *settings) withSystemProperties(given setting) string {
	return propertyReference.ReplaceAllStringFunc(given.value, func(text string) string {
		if strings.HasPrefix(text, "${{") {
			return text
		}
		name := text[2 : len(text)-1]
		if property := s.systemProperty(name); property.name != "" {
			return property.value
		}
		value, known := map[string]string{
			"/": string(os.PathSeparator), "file.separator": string(os.PathSeparator),
			"user.home": s.home(), "user.dir": ".", "user.name": s.environment["USER"],
		}[name]
		if !known { // The name may be a part of a password.
			s.failf("%s has a ${NAME} that no -DNAME=VALUE in KAFKA_OPTS gives", given.name)
		}
		return value
	})
}

func (s *settings) home() string {
	if home := s.environment["HOME"]; home != "" {
		return home
	}
	return s.environment["USERPROFILE"]
}
