package connect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/text/encoding/unicode"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// secret is in every setting that may not be repeated.
const secret = "hunter2"

// save returns the path of a new file, as a properties file would have it.
func save[T string | []byte](t *testing.T, content T) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return filepath.ToSlash(path)
}

// ping connects with the settings of a file, and returns whatever went wrong.
func ping(t *testing.T, broker, file string, environment ...string) error {
	opts, err := Options(save(t, file), environment, broker)
	if err == nil {
		client := testkit.Must(kgo.NewClient(opts...))(t)
		defer client.Close()
		err = client.Ping(t.Context())
	}
	if err != nil {
		assert.NotContains(t, err.Error(), secret)
	}
	return err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	c := suite.StartFake(t, suite.Setup{Secure: true})
	common := "bootstrap.servers=" + c.Brokers[0] + "\nsecurity.protocol=SASL_SSL\n"
	java := common + "ssl.truststore.type=PEM\nssl.truststore.location=" + filepath.ToSlash(c.Security.Certificate.File) + `
sasl.mechanism=SCRAM-SHA-256
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="app" \
    password="a password";`
	librdkafka := strings.ToLower(common) + "ssl.ca.location=" + filepath.ToSlash(c.Security.Certificate.File) +
		"\nsasl.mechanisms=SCRAM-SHA-256\nsasl.username=app\nsasl.password=a password\n"
	for name, file := range map[string]string{
		"Java's":                java,
		"librdkafka's":          librdkafka,
		"from Notepad":          "\uFEFF" + strings.ReplaceAll(java, "\n", "\r\n"),
		"from PowerShell":       testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(java))(t),
		"with spaces":           strings.NewReplacer("=", " = ", "\n", "  \n\n  ").Replace(librdkafka),
		"with colons":           strings.ReplaceAll(librdkafka, "=", ": "),
		"with single quotes":    strings.ReplaceAll(java, `"`, `'`),
		"of a consumer":         "# Billing\n! too\ngroup.id=billing\nacks=all\nclient.dns.lookup=use_all_dns_ips\nsession.timeout.ms=45000\n" + java,
		"with a listener's URL": strings.Replace(java, "servers=", "servers=SASL_SSL://", 1),
	} {
		require.NoError(t, ping(t, "", file), name)
	}

	wrong := strings.ReplaceAll(java, "a password", secret)
	require.Error(t, ping(t, "", wrong))
	assert.NoError(t, ping(t, "", wrong, "KAFKA_OTEL_SASL_PASSWORD=a password\n"))
	assert.NoError(t, ping(t, "", strings.ReplaceAll(java, "a password", "${env:PASSWORD}"), "PASSWORD=a password"))
}

func TestBrokers(t *testing.T) {
	for list, seeds := range map[string][]string{
		"a:1,b:2": {"a:1", "b:2"}, `"a:1", b ;`: {"a:1", "b:9092"}, "[::1],INTERNAL://b:2/": {"[::1]:9092", "b:2"},
	} {
		s := new(settings)
		assert.Equal(t, seeds, s.seeds(setting{"-brokers", list}), list)
		assert.NoError(t, s.err)
	}
}

func TestWhatCannotBeHonouredIsNamed(t *testing.T) {
	const (
		withTLS   = "security.protocol=SSL\n"
		withSASL  = "security.protocol=SASL_PLAINTEXT\n"
		withPlain = withSASL + "sasl.mechanism=PLAIN\n"
		withLogin = withPlain + "sasl.username=app\nsasl.password=" + secret + "\n"
		withOAuth = withSASL + "sasl.mechanism=OAUTHBEARER\n"
		module    = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "
	)
	for _, c := range []struct{ file, cause string }{
		{"bootstrap.servers=app:" + secret + "@host:1", "bootstrap.servers: give HOST:PORT"},
		{"security.protocol=TLS", `security.protocol is "TLS"`},
		{"security.protocol=SSL sasl.password=" + secret, "security.protocol: kafka-otel supports only"},
		{"request.timeout.ms=30s", "request.timeout.ms"},
		{"client.dns.lookup=nearest", "client.dns.lookup"},
		{`sasl.password=\u` + secret, "line 2"},
		{"\x00\x01", "no properties file"},
		{strings.Repeat("#\n", maxTextSize), "up to 1 MiB"},
		{withTLS + "ssl.cipher.suites=HIGH:!aNULL", "ssl.cipher.suites has no suite that Go has"},
		{withTLS + "ssl.engine.factory.class=com.example.Factory", "ssl.engine.factory.class"},
		{withTLS + "ssl.truststore.location=missing.jks", `ssl.truststore.location is "missing.jks": no such file`},
		{withTLS + "ssl.keystore.type=PKCS11\nssl.keystore.location=NONE", "ssl.keystore.type"},
		{withTLS + "ssl.enabled.protocols=TLSv1.1", "ssl.enabled.protocols"},
		{withTLS + "ssl.key.pem=" + secret, "ssl.key.pem needs its certificate"},
		{withSASL, "sasl.mechanism is missing"},
		{withSASL + "sasl.mechanism=GSSAPI", `sasl.mechanism is "GSSAPI"`},
		{withPlain, "needs a username and a password"},
		{withPlain + module + `username=“app” password=“` + secret + `”;`, "sasl.jaas.config must read like"},
		{withPlain + "sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;", "IAMLoginModule"},
		{withPlain + "sasl.password=${env:UNSET}", "needs the variable UNSET"},
		{withPlain + "sasl.password=${vault:/secrets:" + secret + "}\nconfig.providers.vault.class=com.example.Vault", "config provider vault"},
		{withPlain + "sasl.password=${file:missing.properties:password}", `the file in sasl.password is "missing.properties": no such file`},
		{withLogin + "sasl.client.callback.handler.class=com.example.Handler", `sasl.client.callback.handler.class is "com.example.Handler"`},
		{withOAuth, "sasl.oauthbearer.token.endpoint.url"},
		{withOAuth + "sasl.login.callback.handler.class=com.example.Handler", "sasl.login.callback.handler.class"},
	} {
		_, err := Options(save(t, "bootstrap.servers=host:1\n"+c.file), nil, "")
		require.ErrorContains(t, err, c.cause)
		assert.NotContains(t, err.Error(), secret)
	}
}
