package connect

import (
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// These tests ask no KDC. test/integration has a real one.
const (
	withoutRealm = "[libdefaults]\ndns_lookup_kdc = false\n"
	exampleRealm = withoutRealm + "default_realm = EXAMPLE.COM\n[realms]\nEXAMPLE.COM = {\nkdc = 127.0.0.1:1\n}"
	krb5Module   = "sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required "
)

func newKeytab(t *testing.T, kind int32) []byte {
	table := keytab.New()
	require.NoError(t, table.AddEntry("app", "EXAMPLE.COM", secret, time.Now(), 1, kind))
	return testkit.Must(table.Marshal())(t)
}

func TestKerberosSettings(t *testing.T) {
	keys, conf := save(t, newKeytab(t, etypeID.AES128_CTS_HMAC_SHA1_96)), "KRB5_CONFIG="+save(t, exampleRealm)
	for file, service := range map[string]string{
		krb5Module + `useKeyTab=true storeKey=true keyTab="` + keys + `" principal="app@EXAMPLE.COM" serviceName="broker";`:                  "broker",
		krb5Module + `useKeyTab=TRUE useTicketCache=true keyTab="FILE:` + keys + `" principal=app;` + "\nsasl.kerberos.service.name=cluster": "cluster",
		"sasl.mechanisms=GSSAPI\nsasl.kerberos.min.time.before.relogin=0\nsasl.kerberos.principal=app\nsasl.kerberos.keytab=" + keys:         "kafka",
	} {
		login := mechanismOf(t, file, conf).(*kerberosLogin)
		assert.Equal(t, service, login.service)
		assert.Equal(t, []int32{etypeID.AES128_CTS_HMAC_SHA1_96}, login.config.LibDefaults.DefaultTktEnctypeIDs)
	}
}

func TestMistakesWithKerberos(t *testing.T) {
	const app, cached = "sasl.kerberos.principal=app\n", krb5Module + "useTicketCache=true"
	whole := newKeytab(t, etypeID.AES256_CTS_HMAC_SHA1_96)
	keys, conf := "sasl.kerberos.keytab="+save(t, whole)+"\n", "KRB5_CONFIG="+save(t, exampleRealm)
	for _, c := range []struct{ file, variable, cause string }{
		{"sasl.username=app\nsasl.password=" + secret, "", "sasl.mechanism is missing, and its default is GSSAPI: it needs Krb5LoginModule in sasl.jaas.config, or sasl.kerberos.principal"},
		{"sasl.jaas.config=a.ScramLoginModule required password=hunter2;", "", `GSSAPI: the module of sasl.jaas.config is "ScramLoginModule"`},
		{krb5Module + "principal=app;", "", "needs useKeyTab=true or useTicketCache=true"},
		{krb5Module + "useKeyTab=true principal=app;", "HOME=nowhere", `the default of keyTab in the JAAS login is "nowhere/krb5.keytab": no such file`},
		{keys, "", "sasl.kerberos.keytab needs sasl.kerberos.principal"},
		{keys + "sasl.kerberos.principal=ap", "", `it has no key for sasl.kerberos.principal, but only for ["app@EXAMPLE.COM"]`},
		{keys + app, "KRB5_CONFIG=" + save(t, withoutRealm), `sasl.kerberos.principal is "app": write it as NAME@REALM`},
		{keys + app, "KRB5_CONFIG=" + save(t, exampleRealm+"\n[libdefaults]\npermitted_enctypes=rc4"), "none of its keys is of a type"},
		{app + "sasl.kerberos.keytab=" + save(t, append(whole[:len(whole)-20:len(whole)-20], secret...)), "", "it is no keytab, or is cut short"},
		{"sasl.kerberos.principal=app@example.com\nsasl.password=" + secret, "", `it has no kdc for the realm "example.com"`},
		{cached + ";", "KRB5CCNAME=KEYRING:persistent:1000", "KRB5CCNAME names a cache of the type KEYRING, and kafka-otel reads only files"},
		{"", "KRB5CCNAME=KCM:", "a cache of the type KCM"},
		{cached + ";", "KRB5_CONFIG=" + save(t, exampleRealm+"\n[libdefaults]\ndefault_ccache_name=FILE:missing"), `default_ccache_name in krb5.conf is "missing": no such file`},
		{cached + " ticketCache=missing;", "KRB5CCNAME=other", `ticketCache in the JAAS login is "missing": no such file or directory: run kinit`},
		{app, "KRB5CCNAME=" + save(t, ""), "it is no ticket cache"},
		{app, "KRB5CCNAME=" + save(t, "\x05\x04\x00"), "it is no ticket cache"},
		{app, "KAFKA_OPTS=-Djava.security.auth.login.config=missing", `login.config in KAFKA_OPTS is "missing": no such file`},
	} {
		_, err := Options(save(t, "security.protocol=SASL_PLAINTEXT\n"+c.file), []string{conf, c.variable}, "host:1")
		require.ErrorContains(t, err, c.cause)
		assert.NotContains(t, err.Error(), secret)
	}
}
