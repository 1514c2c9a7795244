package connect

import (
	"cmp"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
)

// krb5ConfKey is Java's name for the path of krb5.conf.
const krb5ConfKey = "java.security.krb5.conf"

var (
	krb5Include = regexp.MustCompile(`^(include|includedir)\s+([^=\s].*)$`)
	// krb5Included is a file that includedir takes. That leaves out the copies of editors and package managers.
	krb5Included = regexp.MustCompile(`^(?:[\w-]+|[^.].*\.conf)$`)
	// krb5Comment is one at the end of a line too, which MIT's library would take for a part of the value.
	krb5Comment = regexp.MustCompile(`(?:^|\s)[#;].*`)
)

// krb5Conf is what krb5.conf says, by section. gokrb5 cannot read the files that distributions ship: it
// has no includes, keeps only the last [realms], and fails at values and blocks that it has no use for.
type krb5Conf struct {
	source   setting
	defaults map[string]string   // [libdefaults]
	kdcs     map[string][]string // [realms]
	domains  map[string]string   // [domain_realm]
}

func (s *settings) krb5Conf() krb5Conf {
	c := krb5Conf{source: s.take(krb5ConfKey), defaults: map[string]string{}, kdcs: map[string][]string{}, domains: map[string]string{}}
	if c.source.value == "" {
		c.source = s.systemProperty(krb5ConfKey)
	}
	paths := []string{c.source.word()}
	if c.source.value == "" {
		c.source = setting{"KRB5_CONFIG", s.environment["KRB5_CONFIG"]}
		if c.source.value == "" {
			c.source = setting{"the default of " + krb5ConfKey, "/etc/krb5.conf"}
		}
		// This is a list, and one file of it is enough.
		if paths = filepath.SplitList(c.source.value); slices.ContainsFunc(paths, exists) {
			paths = slices.DeleteFunc(paths, func(path string) bool { return !exists(path) })
		}
	}
	for _, path := range paths {
		s.readKrb5Conf(c, setting{c.source.name, path}, nil)
	}
	return c
}

// readKrb5Conf adds a file to c. within is the files that include it.
func (s *settings) readKrb5Conf(c krb5Conf, file setting, within []string) {
	if slices.Contains(within, file.value) {
		s.failf("%s: it includes itself", file)
		return
	}
	text, err := decodeText(s.readFile(file))
	if err != nil {
		s.failf("%s: this is no krb5.conf: %w", file, err)
	}
	var place []string // the section, and the blocks that are open in it
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(krb5Comment.ReplaceAllString(line, ""))
		name, value, isPair := strings.Cut(line, "=")
		name, value = strings.Trim(name, " \t*"), strings.Trim(value, " \t\"")
		switch include := krb5Include.FindStringSubmatch(line); {
		case include != nil:
			for _, path := range s.included(include[1], include[2]) {
				s.readKrb5Conf(c, setting{"a file that krb5.conf includes", path}, append(within, file.value))
			}
		case strings.HasPrefix(line, "["):
			place = []string{strings.Trim(line, "[]* \t")}
		case line == "" || line == "{" || place == nil: // MIT's library passes over what comes before the first section.
		case line[0] == '}' && len(place) > 1:
			place = place[:len(place)-1]
		case !isPair:
			s.failf("%s: line %d needs NAME = VALUE", file, i+1)
		case value == "{" || value == "" && len(place) == 1 && place[0] == "realms": // A realm may have its { on the next line.
			place = append(place, name)
		default:
			c.add(place, name, value)
		}
	}
}

// included only warns of what is missing, since a container is often given the main file alone.
func (s *settings) included(directive, path string) (paths []string) {
	if !exists(path) {
		s.warn(setting{directive + " in krb5.conf", path}.String() + ", which is missing and is passed over")
		return nil
	}
	if directive == "include" {
		return []string{path}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		s.failf("%s: %w", setting{"includedir in krb5.conf", path}, withoutPath(err))
	}
	for _, entry := range entries {
		if !entry.IsDir() && krb5Included.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	return paths
}

// add keeps the first of two values, as Kerberos does.
func (c krb5Conf) add(place []string, name, value string) {
	switch {
	case slices.Equal(place, []string{"libdefaults"}):
		c.defaults[name] = cmp.Or(c.defaults[name], value)
	case slices.Equal(place, []string{"domain_realm"}):
		name = strings.ToLower(name)
		c.domains[name] = cmp.Or(c.domains[name], value)
	case len(place) == 2 && place[0] == "realms" && name == "kdc" && !strings.Contains(value, "://"): // gokrb5 cannot use a proxy.
		if _, _, err := net.SplitHostPort(value); err != nil {
			value = net.JoinHostPort(strings.Trim(value, "[]"), "88")
		}
		c.kdcs[place[1]] = append(c.kdcs[place[1]], value)
	}
}

// isOn reads a switch that is on by default.
func (c krb5Conf) isOn(name string) bool {
	return !slices.Contains([]string{"false", "no", "n", "off", "0", "nil"}, strings.ToLower(c.defaults[name]))
}

// forLibrary returns the settings that matter to a login, in gokrb5's form.
func (s *settings) forLibrary(c krb5Conf) *config.Config {
	lines := []string{"[libdefaults]"}
	for _, name := range []string{"default_realm", "ticket_lifetime", "clockskew", "udp_preference_limit"} {
		if value := c.defaults[name]; value != "" {
			lines = append(lines, name+" = "+value)
		}
	}
	converted, err := config.NewFromString(strings.Join(lines, "\n"))
	if err != nil {
		s.failf("%s: %w", c.source, err)
		converted = config.New()
	}
	for _, realm := range slices.Sorted(maps.Keys(c.kdcs)) {
		converted.Realms = append(converted.Realms, config.Realm{Realm: realm, KDC: c.kdcs[realm]})
	}
	converted.DomainRealm = c.domains
	converted.LibDefaults.DNSLookupKDC = c.isOn("dns_lookup_kdc")
	converted.LibDefaults.DefaultTktEnctypeIDs = s.encryptionTypes(c, "default_tkt_enctypes")
	converted.LibDefaults.DefaultTGSEnctypeIDs = s.encryptionTypes(c, "default_tgs_enctypes")
	return converted
}

var (
	aesTypes = []int32{
		etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
	}
	encryptionFamilies = map[string][]int32{"aes": aesTypes, "rc4": {etypeID.RC4_HMAC}, "default": append(slices.Clip(aesTypes), etypeID.RC4_HMAC)}
)

// encryptionTypes reads a list such as "DEFAULT -rc4", and leaves out the types that gokrb5 does not have.
func (s *settings) encryptionTypes(c krb5Conf, name string) (all []int32) {
	if c.defaults[name] == "" {
		name = "permitted_enctypes"
	}
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(cmp.Or(c.defaults[name], "default"), ",", " "))) {
		named := encryptionFamilies[strings.TrimLeft(word, "+-")]
		if id := etypeID.EtypeSupported(strings.TrimLeft(word, "+-")); id != 0 {
			named = []int32{id}
		}
		if all = slices.DeleteFunc(all, func(id int32) bool { return slices.Contains(named, id) }); word[0] != '-' {
			all = append(all, named...)
		}
	}
	if len(all) == 0 {
		s.failf("%s: its %s has no type that kafka-otel supports, such as aes256-cts", c.source, name)
	}
	return all
}
