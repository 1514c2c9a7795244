package connect

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	krbcredentials "github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/twmb/franz-go/pkg/sasl"
)

// cacheType begins the name of a ticket cache, such as KEYRING:persistent:1000. One letter is a drive of Windows.
var cacheType = regexp.MustCompile(`^([A-Z]{2,}):`)

// kerberos returns GSSAPI. Its errors name the mechanism, since it is also what a forgotten sasl.mechanism means.
func (s *settings) kerberos(mechanism, password setting) sasl.Mechanism {
	if s.err != nil {
		return nil
	}
	login := s.kerberosLogin(password)
	if s.err != nil && mechanism.value == "" {
		s.err = fmt.Errorf("sasl.mechanism is missing, and its default is GSSAPI: %w", s.err)
	} else if s.err != nil {
		s.err = fmt.Errorf("%s: %w", mechanism, s.err)
	}
	return login
}

func (s *settings) kerberosLogin(password setting) sasl.Mechanism {
	l := s.login(kerberosModules)
	service, principal, keys := s.take("sasl.kerberos.service.name"), s.take("sasl.kerberos.principal"), s.take("sasl.kerberos.keytab")
	if l.options == nil && service.value+principal.value+keys.value+s.environment["KRB5CCNAME"] == "" {
		s.failWithout(l, "it needs Krb5LoginModule in sasl.jaas.config, or sasl.kerberos.principal")
	}
	if principal.value == "" && l.options["principal"] != "" {
		principal = l.option("principal")
	}
	conf := s.krb5Conf()
	k := &kerberosLogin{
		service: cmp.Or(service.word(), l.options["serviceName"], "kafka"), config: s.forLibrary(conf),
		canonicalNames: conf.isOn("dns_canonicalize_hostname"), brokers: map[string]*kerberosBroker{},
	}
	if keys.value == "" && password.value == "" {
		keys = s.loginsKeytab(l, conf)
	}
	var realm string
	switch {
	case keys.value != "":
		s.prefer(keys, password)
		k.source, realm = s.withKeytab(keys, principal, k.config)
	case password.value != "":
		var name string
		name, realm = s.principal(principal, password, k.config)
		k.source = fromKDC(password.name, func() *client.Client {
			return client.NewWithPassword(name, realm, password.value, k.config, withoutFAST)
		})
	case l.options == nil || l.isTrue("useTicketCache"):
		s.err = cmp.Or(s.err, l.err) // Whatever ticket is lying around must not stand in for a JAAS file that cannot be read.
		k.source, realm = s.withCache(s.ticketCache(l, conf), principal)
	default:
		s.failf("Krb5LoginModule needs useKeyTab=true or useTicketCache=true, or else sasl.password, since kafka-otel asks for no password")
	}
	if len(conf.kdcs[realm]) == 0 && !k.config.LibDefaults.DNSLookupKDC {
		s.failf("%s: it has no kdc for the realm %q, and dns_lookup_kdc is off", conf.source, realm)
	}
	return k
}

// principal returns the parts of NAME or NAME@REALM. secret is the setting that needs it.
func (s *settings) principal(given, secret setting, c *config.Config) (name, realm string) {
	name, realm = given.word(), c.LibDefaults.DefaultRealm
	if at := strings.LastIndex(name, "@"); at >= 0 {
		name, realm = name[:at], name[at+1:]
	}
	if name == "" {
		s.failf("%s needs sasl.kerberos.principal, or principal in the JAAS login", secret.name)
	} else if realm == "" {
		s.failf("%s: write it as NAME@REALM, since krb5.conf has no default_realm", given)
	}
	return name, realm
}

// loginsKeytab is empty if the login has none. A keytab wins over a ticket cache, since it never runs out.
func (s *settings) loginsKeytab(l login, conf krb5Conf) setting {
	file := l.option("keyTab")
	if file.value == "" {
		file = setting{"the default of " + file.name, cmp.Or(conf.defaults["default_keytab_name"], filepath.Join(s.home(), "krb5.keytab"))}
	}
	if !l.isTrue("useKeyTab") || l.isTrue("useTicketCache") && !exists(withoutFilePrefix(file).value) {
		return setting{}
	}
	return file
}

func withoutFilePrefix(location setting) setting {
	return setting{location.name, strings.TrimPrefix(strings.TrimPrefix(location.word(), "FILE:"), "file:")}
}

func (s *settings) withKeytab(file, principal setting, c *config.Config) (_ ticketSource, realm string) {
	file = withoutFilePrefix(file)
	name, realm := s.principal(principal, file, c)
	table := keytab.New()
	if !decodes(table.Unmarshal, s.readFile(file)) {
		s.failf("%s: it is no keytab, or is cut short", file)
	}
	var others []string
	var held []int32 // the types of the principal's keys
	for i, entry := range table.Entries {
		table.Entries[i].Timestamp = time.Unix(int64(entry.KVNO), 0) // gokrb5 finds the newest key by its time, which two versions may share.
		if owner := entry.Principal.String(); owner == name+"@"+realm {
			held = append(held, entry.Key.KeyType)
		} else if !slices.Contains(others, owner) {
			others = append(others, owner)
		}
	}
	// The KDC picks one of the types that it is offered, so there must be a key for each.
	offered := &c.LibDefaults.DefaultTktEnctypeIDs
	*offered = slices.DeleteFunc(*offered, func(id int32) bool { return !slices.Contains(held, id) })
	if len(held) == 0 {
		s.failf("%s: it has no key for %s, but only for %q", file, principal.name, others)
	} else if len(*offered) == 0 {
		s.failf("%s: none of its keys is of a type that both krb5.conf and kafka-otel take, such as aes256-cts", file)
	}
	return withAnyVersion(table, fromKDC(file.name, func() *client.Client { return client.NewWithKeytab(name, realm, table, c, withoutFAST) })), realm
}

// ticketCache returns where the tickets are.
func (s *settings) ticketCache(l login, conf krb5Conf) setting {
	uid := strconv.Itoa(os.Getuid())
	usual := setting{"the default ticket cache", "/tmp/krb5cc_" + uid}
	if os.Getuid() < 0 { // Windows has none.
		usual.value = filepath.Join(s.home(), "krb5cc_"+s.environment["USERNAME"])
	}
	parameters := strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{USERID}", uid, "%{TEMP}", os.TempDir(), "%{username}", s.environment["USER"])
	configured := withoutFilePrefix(setting{"default_ccache_name in krb5.conf", parameters.Replace(conf.defaults["default_ccache_name"])})
	if cacheType.MatchString(configured.value) && exists(usual.value) {
		configured = usual // Java reads only files too, so its users have their tickets there.
	}
	for _, cache := range []setting{l.option("ticketCache"), {"KRB5CCNAME", s.environment["KRB5CCNAME"]}, configured} {
		if cache.value != "" {
			return withoutFilePrefix(cache)
		}
	}
	return usual
}

func (s *settings) withCache(file, principal setting) (_ ticketSource, realm string) {
	if kind := cacheType.FindStringSubmatch(file.value); kind != nil {
		s.failf("%s names a cache of the type %s, and kafka-otel reads only files: set KRB5CCNAME=FILE:PATH and run kinit", file.name, kind[1])
		return nil, ""
	}
	cache := new(krbcredentials.CCache)
	if content, err := s.files.read(file.value); err != nil {
		s.failf("%s: %w: run kinit, or give a keytab", file, withoutPath(err))
	} else if !decodes(cache.Unmarshal, content) || grantingTicket(cache) == nil {
		s.failf("%s: it is no ticket cache, or has no ticket-granting ticket: run kinit", file)
	}
	owner, realm := cache.GetClientPrincipalName().PrincipalNameString(), cache.GetClientRealm()
	if principal.value != "" && !slices.Contains([]string{owner, owner + "@" + realm}, principal.word()) {
		s.failf("%s: its tickets are for %q, and %s names another", file, owner+"@"+realm, principal.name)
	}
	return fromCache(file, cache), realm
}

// decodes hides gokrb5's errors, which repeat the keys, and its panics at a file that is cut short.
func decodes(unmarshal func([]byte) error, content []byte) (ok bool) {
	defer func() { _ = recover() }()
	return unmarshal(slices.Clip(content)) == nil
}
