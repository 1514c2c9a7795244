package connect

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestPropertiesAsJavaReadsThem(t *testing.T) {
	for text, want := range map[string][]setting{
		"a=1\rb : 2\r\nc 3\nd":     {{"a", "1"}, {"b", "2"}, {"c", "3"}, {"d", ""}},
		"=====\na==1":              {{"", "===="}, {"a", "=1"}},
		"a.\\\n  b=1\\\n  #2\\":    {{"a.b", "1#2"}},
		"# no more \\\na=1\\\\\nb": {{"a", `1\`}, {"b", ""}},
		`a\ \=b=\t\q\\u0041`:       {{"a =b", "\tq\\u0041"}},
		`a=\u00fc\ud83d\ude00`:     {{"a", "ü😀"}},
		"a=\xfc\nb=ü":              {{"a", "ü"}, {"b", "ü"}},
	} {
		assert.Equal(t, want, testkit.Must(parseProperties([]byte(text)))(t), text)
	}
}

func TestWhatJavaIgnoresIsIgnored(t *testing.T) {
	own := newParty(t)
	broker := startBroker(t, kfake.TLS(own.Server), kfake.EnableSASL(), kfake.Superuser(mechanismPlain, "app", secret))
	file := "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=app\nsasl.password=hunter2\nssl.ca.location=" + own.File + "\n"
	for more, warning := range map[string]string{
		`ssl.client.auth=required
ssl.principal.mapping.rules=DEFAULT
ssl.allow.dn.changes=true
sasl.enabled.mechanisms=PLAIN
sasl.mechanism.inter.broker.protocol=PLAIN
sasl.mechanism.controller.protocol=PLAIN
sasl.server.callback.handler.class=com.example.Handler
security.inter.broker.protocol=SSL
listener.name.internal.ssl.keystore.location=missing.jks`: "",
		"request.timeout.ms=30000\nsocket.timeout.ms=60000":                                                      "",
		"ssl.provider=SunJSSE\nssl.keystore.type=PKCS11\nssl.protocol=SSL\nssl.cipher.suites=":                   "",
		"sasl.login.class=org.apache.kafka.common.security.authenticator.DefaultLogin":                           "",
		"ssl.engine.factory.class=org.apache.kafka.common.security.ssl.DefaultSslEngineFactory":                  "",
		"bootstrap.servers=PLAINTEXT://" + broker:                                                                "",
		"ssl.truststore.locaton=" + secret:                                                                       `"ssl.truststore.locaton" is ignored, as Kafka's tools ignore it: check its spelling`,
		"sasl.mechanisms=GSSAPI":                                                                                 "sasl.mechanisms is ignored, since sasl.mechanism is given",
		"ssl.key.location=missing\nssl.keystore.location=" + own.jks(t, secret) + "\nssl.key.password=" + secret: "ssl.key.location is ignored, since ssl.keystore.location is given",
	} {
		t.Run("", func(t *testing.T) {
			var want []string
			if warning != "" {
				want = []string{"warning: " + warning}
			}
			warnings := testkit.ExpectErrors(t)
			require.NoError(t, ping(t, "", "bootstrap.servers="+broker+"\n"+file+more), more)
			assert.ElementsMatch(t, want, warnings.Containing(), more)
		})
	}
}

func TestCredentialsWithoutAProtocolGetAWarning(t *testing.T) {
	warnings := testkit.ExpectErrors(t)
	require.NoError(t, ping(t, startBroker(t), "sasl.password="+secret))
	assert.Equal(t, []string{"warning: sasl.password has no effect without security.protocol, so the connection has no TLS and no login"}, warnings.Containing())
}

func TestConfigProviders(t *testing.T) {
	broker := startBroker(t, kfake.EnableSASL(), kfake.Superuser(mechanismPlain, "app", secret))
	const class = "\nconfig.providers=my-own\nconfig.providers.my-own.class=org.apache.kafka.common.config.provider."
	secrets := save(t, "password=old\npassword="+secret)
	for value, cause := range map[string]string{
		"${file:" + secrets + ":password}":                                                      "",
		"${my-own:" + secrets + ":password}" + class + fileProvider:                             "",
		"${my-own:" + filepath.Dir(save(t, secret+"\n")) + ":file}" + class + directoryProvider: "",
		"${my-own:PASSWORD}" + class + variableProvider:                                         "",
		"${file:" + secrets + ":pasword}":                                                       `it has no key "pasword"`,
	} {
		outcome(t, ping(t, broker, plainLogin+"sasl.username=app\nsasl.password="+value, "PASSWORD="+secret), cause, value)
	}
}

func TestAPasswordBeyondASCII(t *testing.T) {
	const login = "security.protocol=SASL_PLAINTEXT\nsasl.jaas.config=ScramLoginModule required username=app password="
	for _, mechanism := range []string{mechanismPlain, mechanismScram256} {
		for known, spellings := range map[string][]string{"grün": {"grün", "gr\xfcn", `gr\u00fcn`}, "grÃ¼n": {"grün"}} {
			broker := startBroker(t, kfake.EnableSASL(), kfake.Superuser(mechanism, "app", known))
			for _, spelling := range spellings {
				require.NoError(t, ping(t, broker, login+spelling+";\nsasl.mechanism="+mechanism), spelling)
			}
			assert.Error(t, ping(t, broker, login+"blöd;\nsasl.mechanism="+mechanism))
		}
	}
}
