package connect

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const (
	mechanismPlain    = "PLAIN"
	mechanismScram256 = "SCRAM-SHA-256"
	mechanismScram512 = "SCRAM-SHA-512"
	mechanismOAuth    = "OAUTHBEARER"
)

func (s *settings) mechanism() sasl.Mechanism {
	given := s.take("sasl.mechanism", "sasl.mechanisms")
	if given.value == "" {
		s.failf("sasl.mechanism is missing, and kafka-otel does not support its default, GSSAPI")
	}
	name := s.choose(given, mechanismPlain, mechanismScram256, mechanismScram512, mechanismOAuth)
	login := s.jaasOptions()
	// The first is for another mechanism. The others say when a Java client renews or retries a login.
	s.ignore("sasl.kerberos.", "sasl.login.refresh.", "sasl.login.retry.", "sasl.login.connect.timeout.ms", "sasl.login.read.timeout.ms")
	user, password := cmp.Or(s.take("sasl.username").value, login["username"]), cmp.Or(s.take("sasl.password").value, login["password"])
	if name == mechanismOAuth {
		return s.oauth(login)
	}
	s.ignore("sasl.oauthbearer.")
	if user == "" || password == "" {
		s.failf("sasl.mechanism %s needs a username and a password: in sasl.jaas.config, or as sasl.username and sasl.password", name)
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(login["tokenauth"], "true")}
	switch name {
	case mechanismScram256:
		return auth.AsSha256Mechanism()
	case mechanismScram512:
		return auth.AsSha512Mechanism()
	default:
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	}
}

// A JAAS entry is a class, a flag, options and a semicolon.
var (
	jaasHead   = regexp.MustCompile(`(?i)^([\w.$]+)\s+(?:required|requisite|sufficient|optional)\b`)
	jaasOption = regexp.MustCompile(`(?s)([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"'“”]+))`)
	jaasEscape = regexp.MustCompile(`(?s)\\(.)`)
)

// jaasOptions returns the options of sasl.jaas.config, by their names as Java spells them.
func (s *settings) jaasOptions() map[string]string {
	given, options := s.take("sasl.jaas.config"), map[string]string{}
	if given.value == "" {
		return options
	}
	head := jaasHead.FindStringSubmatch(given.value)
	if head == nil || strings.Trim(jaasOption.ReplaceAllString(given.value[len(head[0]):], ""), " \t\r\n;") != "" {
		s.failf(`%s must read like: MODULE required username="NAME" password="SECRET"; and each of its lines but the last must end with \`, given.name)
		return options
	}
	module := setting{"the module of " + given.name, head[1][strings.LastIndex(head[1], ".")+1:]}
	s.choose(module, "PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule")
	for _, option := range jaasOption.FindAllStringSubmatch(given.value[len(head[0]):], -1) {
		options[option[1]] = jaasEscape.ReplaceAllString(option[2]+option[3], "$1") + option[4]
	}
	return options
}
