package connect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func readConf(t *testing.T, file string, environment ...string) (*config.Config, *settings) {
	s := testkit.Must(load(save(t, file), environment))(t)
	return s.forLibrary(s.krb5Conf()), s
}

func TestKrb5ConfAsDistributionsShipIt(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/crypto-policies", "[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192 camellia256-cts-cmac aes256-cts-hmac-sha1-96")
	write(t, dir+"/ours.conf", "[libdefaults]\ndefault_realm = EXAMPLE.COM\n[realms]\nOTHER.COM =\n{\nkdc = [::1]\n}")
	write(t, dir+"/ours.conf.rpmsave", "[libdefaults]\nnonsense")
	text := "# To opt out, remove the link.\nincludedir " + dir + "/\n" + `
[logging]
    default = FILE:/var/log/krb5libs.log
[libdefaults]
    dns_lookup_kdc = no
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
    ticket_lifetime = 10h ; a day's work
    default_tgs_enctypes = DEFAULT, -rc4 -aes128-cts
    default_realm = LATER.COM
    default_ccache_name = KEYRING:persistent:%{uid}
    v4_name_convert = {
        host = {
            rcmd = host
        }
    }
[realms]
  EXAMPLE.COM = {
    kdc = one.example.com
    auth_to_local = RULE:[1:$1@$0](.*@EXAMPLE\.COM){1}s/@.*//
    auth_to_local_names = {
      kdc = nobody
    }
    kdc = https://proxy.example.com/KdcProxy
    kdc = two.example.com:750
  }
[domain_realm]
  .Example.com = EXAMPLE.COM
[appdefaults]
  pam = {
    debug = false
  }`
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		c, s := readConf(t, krb5ConfKey+"="+save(t, saved))
		require.NoError(t, s.err)
		assert.Empty(t, s.warnings)
		assert.Equal(t, []config.Realm{
			{Realm: "EXAMPLE.COM", KDC: []string{"one.example.com:88", "two.example.com:750"}}, {Realm: "OTHER.COM", KDC: []string{"[::1]:88"}},
		}, c.Realms)
		assert.Equal(t, config.DomainRealm{".example.com": "EXAMPLE.COM"}, c.DomainRealm)
		assert.Equal(t, "EXAMPLE.COM", c.LibDefaults.DefaultRealm)
		assert.Equal(t, 10*time.Hour, c.LibDefaults.TicketLifetime)
		assert.Equal(t, []int32{20, 18}, c.LibDefaults.DefaultTktEnctypeIDs)
		assert.Equal(t, []int32{18, 20, 19}, c.LibDefaults.DefaultTGSEnctypeIDs)
		assert.False(t, c.LibDefaults.DNSLookupKDC)
	}
}

func TestWhereKrb5ConfIs(t *testing.T) {
	of := func(realm string) string { return save(t, "[libdefaults]\ndefault_realm="+realm) }
	list := "KRB5_CONFIG=" + strings.Join([]string{"missing", of("FIRST"), of("SECOND")}, string(os.PathListSeparator))
	option := "KAFKA_OPTS=-D" + krb5ConfKey + "=" + of("OPTION")
	for realm, environment := range map[string][]string{
		"FIRST": {list}, "OPTION": {list, option}, "SETTING": {list, option, "KAFKA_OTEL_JAVA_SECURITY_KRB5_CONF=" + of("SETTING")},
	} {
		c, s := readConf(t, "", environment...)
		require.NoError(t, s.err)
		assert.Equal(t, realm, c.LibDefaults.DefaultRealm)
	}
}

func TestMistakesInKrb5Conf(t *testing.T) {
	path := filepath.ToSlash(filepath.Join(t.TempDir(), "krb5.conf"))
	for text, cause := range map[string]string{
		"include " + path:                              "it includes itself",
		"[realms]\nA = {\nkdc one\n}":                  "line 3 needs NAME = VALUE",
		"[realms]\n}":                                  "line 2 needs NAME = VALUE",
		"[libdefaults]\nticket_lifetime = long":        "ticket_lifetime = long",
		"[libdefaults]\npermitted_enctypes = camellia": "its permitted_enctypes has no type that kafka-otel supports",
		"\x05\x02\x00":                                 "this is no krb5.conf",
	} {
		write(t, path, text)
		_, s := readConf(t, krb5ConfKey+"="+path)
		require.ErrorContains(t, s.err, cause)
	}
	_, s := readConf(t, "", "KRB5_CONFIG=missing")
	require.EqualError(t, s.err, `KRB5_CONFIG is "missing": no such file or directory`)

	_, s = readConf(t, krb5ConfKey+"="+save(t, "includedir missing/"))
	require.NoError(t, s.err)
	require.Len(t, s.warnings, 1)
	assert.EqualError(t, s.warnings[0], `warning: includedir in krb5.conf is "missing/", which is missing and is passed over`)
}
