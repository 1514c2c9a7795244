package connect

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// loginFileKey is Java's name for the path of a JAAS file.
	loginFileKey  = "java.security.auth.login.config"
	clientSection = "KafkaClient"
)

var (
	passwordModules = []string{"PlainLoginModule", "ScramLoginModule"}
	tokenModules    = []string{"OAuthBearerLoginModule"}
	kerberosModules = []string{"Krb5LoginModule"}
	iamModules      = []string{"IAMLoginModule", "OAuthBearerLoginModule"}
)

// login is what JAAS gives.
type login struct {
	options map[string]string

	// err is why the JAAS file of Kafka's tools gives nothing. That file may be meant
	// for a broker, so it matters only if the settings are not enough.
	err error
}

// login looks where Java does, for one of modules.
func (s *settings) login(modules []string) login {
	inline, file := s.take("sasl.jaas.config"), s.take(loginFileKey)
	switch {
	case inline.value != "":
		entries, err := parseJAAS(inline.value)
		if err != nil || len(entries) != 1 {
			s.failf(`%s must read like: MODULE required NAME="VALUE" ...; with straight quotes, and each of its lines but the last must end with \`, inline.name)
			return login{}
		}
		return login{options: s.optionsOf(inline.name, entries, modules)}
	case file.value != "":
		return login{options: s.loginFile(file, modules)}
	}
	if file = s.systemProperty(loginFileKey); file.value == "" {
		file = setting{"Java's default JAAS file", filepath.Join(s.home(), ".java.login.config")}
		if s.home() == "" || !exists(file.value) {
			return login{}
		}
	}
	apart := s.nested()
	if options := apart.loginFile(file, modules); apart.err == nil {
		return login{options: options}
	}
	return login{err: apart.err}
}

// failWithout fails for a login that lacks something.
func (s *settings) failWithout(l login, needs string) {
	s.err = cmp.Or(s.err, l.err)
	s.failf("%s", needs)
}

func (s *settings) loginFile(location setting, modules []string) map[string]string {
	location.value = strings.TrimPrefix(s.withSystemProperties(setting{location.name, location.word()}), "=") // That tells Java to read no other.
	if address, err := url.Parse(location.value); err == nil && address.Scheme == "file" {
		location.value = pathOf(address)
	}
	text, err := decodeText(s.readFile(location))
	if err != nil {
		s.failf("%s: this is no JAAS file: %w", location, err)
	}
	entries, err := parseJAASFile(text, clientSection)
	if err != nil {
		s.failf("%s: %w", location, err)
	}
	if len(entries) == 0 {
		s.failf(`%s: it needs a section like: %s { MODULE required NAME="VALUE" ...; };`, location, clientSection)
		return nil
	}
	options := s.optionsOf(location.name, entries, modules)
	for name, value := range options {
		options[name] = s.withSystemProperties(setting{location.String() + ": its login", value})
	}
	return options
}

// optionsOf takes the first entry that can serve, as Java does. source is for errors.
func (s *settings) optionsOf(source string, entries []jaasEntry, modules []string) map[string]string {
	i := slices.IndexFunc(entries, func(e jaasEntry) bool { return slices.Contains(modules, simpleName(e.module)) })
	if i < 0 {
		s.failf("%s: with this sasl.mechanism, kafka-otel supports only %s",
			setting{"the module of " + source, simpleName(entries[0].module)}, strings.Join(modules, ", "))
		return nil
	}
	return entries[i].options
}

// option returns one of the login's options as a setting.
func (l login) option(name string) setting {
	return setting{name + " in the JAAS login", l.options[name]}
}

// isTrue reads an option as Java's login modules do.
func (l login) isTrue(name string) bool { return strings.EqualFold(l.options[name], "true") }

// pathOf takes a file: URL, which may be relative.
func pathOf(address *url.URL) string {
	path := cmp.Or(address.Path, address.Opaque)
	if rest := strings.TrimPrefix(path, "/"); filepath.VolumeName(rest) != "" {
		return rest
	}
	return path
}
