package connect

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// tokenFrom returns the token for a file, from an endpoint that makes it of the request. An empty one is a refusal.
func tokenFrom(t *testing.T, file string, issue func(*http.Request) string) string {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := issue(r)
		if token == "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `{"id_token": %q, "expires_in": "3600"}`, token)
	}))
	defer endpoint.Close()
	return strings.TrimPrefix(greeting(t, oauthOf(t, file+"\nsasl.oauthbearer.token.endpoint.url="+endpoint.URL))[0], "auth=Bearer ")
}

func TestTheSecretIsEncodedOnlyOnRequest(t *testing.T) {
	const file = oauthModule + `clientId="a@b" clientSecret="c+d/e=~* %";`
	header := func(r *http.Request) string {
		id, password, _ := r.BasicAuth()
		return id + ":" + password
	}
	assert.Equal(t, "a@b:c+d/e=~* %", tokenFrom(t, file, header))
	assert.Equal(t, "a%40b:c%2Bd%2Fe%3D%7E*+%25", tokenFrom(t, file+"\nsasl.oauthbearer.header.urlencode=true", header))
	assert.Equal(t, "c+d/e=~* %", tokenFrom(t, file, func(r *http.Request) string { return r.PostFormValue("client_secret") }))
}

func jwtPart(t *testing.T, token string, i int) []byte {
	return testkit.Must(base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[i]))(t)
}

// timeless returns a token's claims with its times counted from its issue.
func timeless(t *testing.T, token string) string {
	var payload claims
	var times struct{ Iat, Exp, Nbf int64 }
	require.NoError(t, json.Unmarshal(jwtPart(t, token, 1), &payload))
	require.NoError(t, json.Unmarshal(jwtPart(t, token, 1), &times))
	for name, at := range map[string]int64{"iat": times.Iat, "exp": times.Exp, "nbf": times.Nbf} {
		if at != 0 {
			payload[name] = fmt.Append(nil, at-times.Iat)
		}
	}
	return string(testkit.Must(json.Marshal(payload))(t))
}

func TestAssertions(t *testing.T) {
	form := func(r *http.Request) string {
		_ = r.ParseForm() // The comparison shows a failure.
		return r.PostForm.Encode()
	}
	saved := "sasl.oauthbearer.assertion.file=" + save(t, "saved\n") + "\nsasl.oauthbearer.client.id=app\n"
	assert.Equal(t, "client_assertion=saved&client_assertion_type=urn%3Aietf%3Aparams%3Aoauth%3Aclient-assertion-type%3Ajwt-bearer&client_id=app&grant_type=client_credentials",
		tokenFrom(t, saved, form))
	assert.Equal(t, "assertion=saved&grant_type="+url.QueryEscape(jwtBearer), tokenFrom(t, saved+"sasl.oauthbearer.grant.type="+jwtBearer, form))

	own := newParty(t)
	signed := tokenFrom(t, `sasl.oauthbearer.assertion.algorithm=ES256
sasl.oauthbearer.assertion.claim.iss=app
sasl.oauthbearer.assertion.template.file=`+save(t, `{"header": {"kid": "1"}, "payload": {"aud": ["a", "b"]}}`)+`
sasl.oauthbearer.assertion.private.key.file=`+save(t, own.keyPEM), func(r *http.Request) string { return r.PostFormValue("client_assertion") })
	assert.JSONEq(t, `{"alg": "ES256", "typ": "JWT", "kid": "1"}`, string(jwtPart(t, signed, 0)))
	assert.JSONEq(t, `{"iss": "app", "aud": ["a", "b"], "iat": 0, "exp": 300, "nbf": -60}`, timeless(t, signed))
	signature := jwtPart(t, signed, 2)
	der := testkit.Must(asn1.Marshal([]*big.Int{new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])}))(t)
	assert.NoError(t, own.leaf.CheckSignature(x509.ECDSAWithSHA256, []byte(signed[:strings.LastIndex(signed, ".")]), der))
}

func TestTheClaimsOfAnUnsignedToken(t *testing.T) {
	for _, file := range []string{
		oauthModule + `unsecuredLoginStringClaim_azp=app unsecuredLoginListClaim_scope="|a|b" unsecuredLoginLifetimeSeconds="60" unsecuredLoginExtension_trace=on;`,
		"enable.sasl.oauthbearer.unsecure.jwt=true\nsasl.oauthbearer.config=principalClaimName=azp principal=app scope=a,b lifeSeconds=60 extension_trace=on",
	} {
		fields := greeting(t, oauthOf(t, file))
		assert.JSONEq(t, `{"azp": "app", "scope": ["a", "b"], "iat": 0, "exp": 60}`, timeless(t, fields[0]))
		assert.Equal(t, []string{"trace=on"}, fields[1:])
	}
}
