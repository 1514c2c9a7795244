package connect

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// stores is what testdata/make-stores.sh has made with keytool and openssl.
const stores = "testdata/stores"

func stored(t *testing.T, name string) string {
	return string(testkit.Must(os.ReadFile(stores + "/" + name))(t))
}

// storeCases returns properties files. The first line of each is its title.
func storeCases(t *testing.T) []string {
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(stored(t, "cases.txt"), "DIR", stores)), "\n\n")
}

func TestStoresOfKeytoolAndOpenSSL(t *testing.T) {
	own, roots := []byte(stored(t, "broker.pem")), x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(stored(t, "ca.crt")))
	broker := startBroker(t, kfake.TLS(&tls.Config{
		Certificates: []tls.Certificate{testkit.Must(tls.X509KeyPair(own, own))(t)}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: roots,
	}))
	cases := storeCases(t)
	require.Len(t, cases, 35)
	for _, file := range cases {
		require.NoError(t, ping(t, strings.Replace(broker, "127.0.0.1", "localhost", 1), file), file)
	}
	// As in Java, the common name never stands for an address.
	assert.ErrorContains(t, ping(t, broker, cases[0]), "doesn't contain any IP SANs")
}

func TestAWrongPasswordOfAStoreIsNamed(t *testing.T) {
	for _, file := range storeCases(t) {
		if strings.Contains(file, "changeit") && !strings.Contains(file, "open.p12") { // That one has nothing to check it by.
			_, err := Options(save(t, strings.ReplaceAll(file, "changeit", secret)), nil, "broker")
			require.Error(t, err, file)
			assert.Regexp(t, `check ssl.key.password$|store.password does not open it$`, err.Error())
		}
	}
}

func TestAStoresPasswordInEachEncoding(t *testing.T) {
	const file = "security.protocol=SSL\nssl.truststore.location=" + stores
	for _, rest := range []string{
		"/umlaut.jks\nssl.truststore.password=grüße€",
		"/umlaut.jks\nssl.truststore.password=gr\xfc\xdfe\\u20ac",
		"/umlaut.jks\n# J\xfcrgen's\nssl.truststore.password=grüße€",
	} {
		_, err := Options(save(t, file+rest), nil, "broker")
		assert.NoError(t, err, rest)
	}
}

func TestJavasOwnTrustStore(t *testing.T) {
	own := newParty(t)
	broker, options := startBroker(t, kfake.TLS(own.Server)), "KAFKA_OPTS=-Xmx1g -Djavax.net.ssl.trustStore="+own.jks(t, "")
	require.NoError(t, ping(t, broker, "security.protocol=SSL", options))
	require.ErrorContains(t, ping(t, broker, "security.protocol=SSL", options+" -Djavax.net.ssl.trustStorePassword=wrong"), "trustStorePassword does not open it")
	assert.ErrorContains(t, ping(t, broker, "security.protocol=SSL\nssl.ca.location="+newParty(t).File, options), "unknown authority")
}
