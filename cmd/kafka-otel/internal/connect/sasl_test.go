package connect

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestPasswords(t *testing.T) {
	const password = `é "${a}" \ #;= ` + secret
	for _, name := range []string{mechanismPlain, mechanismScram256, mechanismScram512} {
		broker := startBroker(t, kfake.EnableSASL(), kfake.Superuser(name, "app", password))
		common := "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=" + name + "\n"
		assert.NoError(t, ping(t, broker, common+`sasl.jaas.config=PlainLoginModule required username=app password="é \\"${a}\\" \\\\ #;= hunter2";`))
		assert.NoError(t, ping(t, broker, common+"sasl.username=app\n"+`sasl.password=é "${a}" \\ #;= hunter2`))
		assert.NoError(t, ping(t, broker, common, "KAFKA_OTEL_SASL_USERNAME=app", "KAFKA_OTEL_SASL_PASSWORD="+password))
		assert.Error(t, ping(t, broker, common+"sasl.username=app\nsasl.password="+secret))
	}
}

func mechanismOf(t *testing.T, file string, environment ...string) sasl.Mechanism {
	s := testkit.Must(load(save(t, file), environment))(t)
	mechanism := s.credentials(saslPlaintext, nil).mechanism
	require.NoError(t, s.err)
	require.Empty(t, s.warnings)
	return mechanism
}

func oauthOf(t *testing.T, file string) sasl.Mechanism {
	return mechanismOf(t, "sasl.mechanism=OAUTHBEARER\n"+file)
}

// greeting returns the fields of a login's first message. kfake has no OAUTHBEARER, so the integration tests do the rest.
func greeting(t *testing.T, mechanism sasl.Mechanism) []string {
	_, message, err := mechanism.Authenticate(t.Context(), "broker")
	require.NoError(t, err)
	return strings.Split(strings.TrimRight(string(message), "\x01"), "\x01")[1:]
}

const oauthModule = "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "

func TestTokensFromAnEndpoint(t *testing.T) {
	var issued atomic.Int32
	endpoint := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, password, _ := r.BasicAuth()
		if id != "app" || password != secret || r.FormValue("grant_type") != "client_credentials" {
			http.Error(w, "wrong: "+password+r.FormValue("client_secret"), http.StatusUnauthorized)
			return
		}
		issued.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "for-%s", "expires_in": 3600}`, r.FormValue("scope"))
	}))
	defer endpoint.Close()
	authority, url := save(t, pemText("CERTIFICATE", endpoint.Certificate().Raw)), "\nsasl.oauthbearer.token.endpoint.url="+endpoint.URL
	java := oauthModule + `clientId="app" clientSecret="hunter2" scope="kafka" extension_cluster="eu" ssl.truststore.location="` + authority + `";
sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler` + url
	librdkafka := `sasl.oauthbearer.method=oidc
sasl.oauthbearer.client.id=app
sasl.oauthbearer.client.secret=hunter2
sasl.oauthbearer.scope=kafka
sasl.oauthbearer.extensions=cluster=eu
https.ca.location=` + authority + url
	for _, file := range []string{java, librdkafka} {
		issued.Store(0)
		mechanism := oauthOf(t, file)
		for range 2 {
			assert.Equal(t, []string{"auth=Bearer for-kafka", "cluster=eu"}, greeting(t, mechanism))
		}
		assert.EqualValues(t, 1, issued.Load())

		_, _, err := oauthOf(t, strings.Replace(file, secret, "not-"+secret, 1)).Authenticate(t.Context(), "broker")
		assert.EqualError(t, err, "get a token for OAUTHBEARER: the token endpoint answers 401 Unauthorized")
	}
}

func TestOtherTokens(t *testing.T) {
	assert.Equal(t, []string{"auth=Bearer saved"}, greeting(t, oauthOf(t, "sasl.oauthbearer.token.endpoint.url=file://"+save(t, "saved\n"))))
	for _, file := range []string{
		oauthModule + `unsecuredLoginStringClaim_sub="app";`, "enable.sasl.oauthbearer.unsecure.jwt=true\nsasl.oauthbearer.config=principal=app",
	} {
		claims := strings.Split(greeting(t, oauthOf(t, file))[0], ".")[1]
		assert.Contains(t, string(testkit.Must(base64.RawURLEncoding.DecodeString(claims))(t)), `"sub":"app"`)
	}
}
