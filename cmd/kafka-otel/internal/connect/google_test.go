package connect

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const (
	googleFile = `security.protocol=SASL_PLAINTEXT
sasl.mechanism=OAUTHBEARER
sasl.login.callback.handler.class=com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler
` + oauthModule + ";"

	personsFile = `{"type": "authorized_user", "client_id": "gcloud", "client_secret": "hunter2", "refresh_token": "hunter2", "token_uri": "URL/%s"}`
)

// googleCloud is a broker, and each of Google's servers that give tokens.
type googleCloud struct {
	url, broker    string
	logins, issued record
}

// startGoogle takes the account that the metadata server names.
func startGoogle(t *testing.T, machine string) *googleCloud {
	g := new(googleCloud)
	g.url = startCloud(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		kind := r.URL.Path[strings.LastIndexAny(r.URL.Path, "/:")+1:]
		switch kind {
		case "project-id":
			return
		case "email":
			fmt.Fprint(w, machine)
			return
		case "revoked":
			http.Error(w, `{"error": "invalid_grant", "error_description": "hunter2"}`, http.StatusBadRequest)
		case "generateAccessToken":
			fmt.Fprintf(w, `{"accessToken": "impersonated", "expireTime": %q}`, time.Now().Add(time.Hour).Format(time.RFC3339))
		case "person":
			fmt.Fprintf(w, `{"access_token": "person", "expires_in": 3600, "id_token": "e30.%s.c2ln"}`, base64.RawURLEncoding.EncodeToString([]byte(`{"email":"ada@example.com"}`)))
		case "brief":
			fmt.Fprint(w, `{"access_token": "brief", "expires_in": 50}`)
		default:
			fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, kind)
		}
		g.issued.add(kind)
	})
	g.broker = startCheckingBroker(t, func(mechanism string, message []byte) error {
		token := bearerToken(message)
		var payload struct {
			Sub, Scope string
			Iat, Exp   int64
		}
		assert.Equal(t, mechanismOAuth, mechanism)
		assert.JSONEq(t, `{"typ": "JWT", "alg": "GOOG_OAUTH2_TOKEN"}`, string(jwtPart(t, token, 0)))
		if err := json.Unmarshal(jwtPart(t, token, 1), &payload); err != nil {
			return err
		}
		if now := time.Now().Unix(); payload.Scope != "kafka" || payload.Iat > now || payload.Exp <= now || payload.Exp > payload.Iat+3600 {
			return errors.New("wrong scope or times")
		}
		g.logins.add(payload.Sub, string(jwtPart(t, token, 2)))
		return nil
	})
	return g
}

func (g *googleCloud) use(t *testing.T, credentials string) {
	t.Setenv(googleFileVariable, save(t, strings.ReplaceAll(credentials, "URL", g.url)))
}

func TestGooglesKindsOfCredentials(t *testing.T) {
	g := startGoogle(t, "")
	key := pemText("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(testkit.Must(rsa.GenerateKey(rand.Reader, 1024))(t)))
	const impersonation = `"service_account_impersonation_url": "URL/v1/projects/-/serviceAccounts/other@example.com:generateAccessToken"`
	federated := `{"type": "external_account", "audience": "a", "subject_token_type": "jwt", "token_url": "URL/federated", "credential_source": {"file": "` + save(t, "jwt") + `"}`
	for _, c := range []struct{ credentials, principal, login string }{
		// The key is in the text, so its own letters must not be taken for the word URL.
		{fmt.Sprintf(`{"type": "service_account", "client_email": "app@example.com", "private_key": %s, "token_uri": "URL/account"}`,
			strings.ReplaceAll(string(claimOf(key)), "U", `\u0055`)), "", "app@example.com account"},
		{fmt.Sprintf(personsFile, "person"), "", "ada@example.com person"},
		{fmt.Sprintf(personsFile, "person"), "given@example.com", "given@example.com person"},
		{`{"type": "impersonated_service_account", ` + impersonation + `, "source_credentials": ` + fmt.Sprintf(personsFile, "person") + "}", "", "other@example.com impersonated"},
		{federated + ", " + impersonation + "}", "", "other@example.com impersonated"},
		{federated + "}", "principal://pool/subject/ada", "principal://pool/subject/ada federated"},
	} {
		g.use(t, c.credentials)
		t.Setenv(googlePrincipalVariable, c.principal)
		require.NoError(t, ping(t, g.broker, googleFile, os.Environ()...))
		assert.Equal(t, []string{c.login}, g.logins.take())
	}
}

func TestGooglesMetadataServer(t *testing.T) {
	g := startGoogle(t, "machine@example.com")
	connect := connector(t, g.broker, googleFile)
	assert.Empty(t, g.issued.take(), "before the first login")
	require.NoError(t, errors.Join(connect(), connect()))
	assert.Equal(t, []string{"machine@example.com token", "machine@example.com token"}, g.logins.take())
	assert.Equal(t, []string{"token"}, g.issued.take())

	assert.ErrorContains(t, ping(t, startGoogle(t, "project.svc.id.goog").broker, googleFile), "lacks the annotation iam.gke.io/return-principal-id-as-email")
}

func TestGooglesTokenIsRenewedNearItsEnd(t *testing.T) {
	g := startGoogle(t, "")
	g.use(t, fmt.Sprintf(personsFile, "brief"))
	mechanism := mechanismOf(t, googleFile, googlePrincipalVariable+"=ada@example.com")
	greeting(t, mechanism)
	g.use(t, fmt.Sprintf(personsFile, "lasting"))
	for range 2 {
		assert.Equal(t, "lasting", string(jwtPart(t, greeting(t, mechanism)[0], 2)))
	}
	assert.Equal(t, []string{"brief", "lasting"}, g.issued.take())
}

func TestMistakesWithGoogle(t *testing.T) {
	g := startGoogle(t, "")
	for credentials, cause := range map[string]string{
		fmt.Sprintf(personsFile, "revoked"):  "with Google's default credentials: the token endpoint answers 400 Bad Request (invalid_grant)",
		fmt.Sprintf(personsFile, "nameless"): "the credentials do not say whose they are, and GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL does not name the account",
		secret:                               "it is not JSON",
		"{}":                                 "check GOOGLE_APPLICATION_CREDENTIALS",
	} {
		g.use(t, credentials)
		require.ErrorContains(t, ping(t, g.broker, googleFile, os.Environ()...), cause)
	}
	t.Setenv(googleFileVariable, personsFile)
	assert.EqualError(t, ping(t, g.broker, googleFile, os.Environ()...), "GOOGLE_APPLICATION_CREDENTIALS: no such file or directory")
}
