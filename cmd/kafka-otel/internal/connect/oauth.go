package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// tokenMargin is how long before its end a token is replaced.
const tokenMargin = time.Minute

// tokenFunc returns a token. Its errors hold no secret.
type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

// oauth returns OAUTHBEARER. login is the options of sasl.jaas.config.
func (s *settings) oauth(login map[string]string) sasl.Mechanism {
	s.chooseClass("sasl.login.callback.handler.class", "OAuthBearerLoginCallbackHandler", "OAuthBearerUnsecuredLoginCallbackHandler")
	s.chooseClass("sasl.oauthbearer.jwt.retriever.class", "DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever")
	s.choose(s.take("sasl.oauthbearer.method"), "oidc", "default")
	s.choose(s.take("sasl.oauthbearer.grant.type"), "client_credentials")
	// These are for a broker's check of a token, which Java's client repeats.
	s.ignore("sasl.oauthbearer.jwks.", "sasl.oauthbearer.expected.", "sasl.oauthbearer.clock.skew.",
		"sasl.oauthbearer.scope.claim.name", "sasl.oauthbearer.sub.claim.name", "sasl.oauthbearer.header.urlencode")

	extensions := map[string]string{}
	for name, value := range login {
		if name, found := strings.CutPrefix(name, "extension_"); found {
			extensions[name] = value
		}
	}
	for pair := range strings.SplitSeq(s.take("sasl.oauthbearer.extensions").value, ",") {
		if name, value, found := strings.Cut(pair, "="); found {
			extensions[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	tokens := s.tokens(login)
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		token, err := tokens.Token()
		if err != nil {
			return oauth.Auth{}, fmt.Errorf("get a token for OAUTHBEARER: %w", err)
		}
		return oauth.Auth{Token: token.AccessToken, Extensions: extensions}, nil
	})
}

// chooseClass takes a setting that names a Java class, which must be one of Kafka's own.
func (s *settings) chooseClass(key string, names ...string) {
	class := s.take(key)
	if strings.HasPrefix(class.value, "org.apache.kafka.") {
		class.value = class.value[strings.LastIndex(class.value, ".")+1:]
	}
	s.choose(class, names...)
}

func (s *settings) tokens(login map[string]string) oauth2.TokenSource {
	endpoint := s.take("sasl.oauthbearer.token.endpoint.url")
	config := clientcredentials.Config{
		TokenURL:     endpoint.word(),
		ClientID:     cmp.Or(s.take("sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id").value, login["clientId"]),
		ClientSecret: cmp.Or(s.take("sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret").value, login["clientSecret"]),
		Scopes:       strings.Fields(cmp.Or(s.take("sasl.oauthbearer.scope").value, login["scope"])),
	}
	if subject := s.unsecuredSubject(login); subject != "" && endpoint.value == "" {
		return unsecuredTokens(subject)
	}
	address, err := url.Parse(config.TokenURL)
	switch {
	case err == nil && address.Scheme == "file":
		return fileTokens(address.Path)
	case err != nil || address.Scheme != "https" && address.Scheme != "http":
		s.failf("OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url, with an https, http or file URL")
	case config.ClientID == "" || config.ClientSecret == "":
		s.failf("OAUTHBEARER needs clientId and clientSecret in sasl.jaas.config, or sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret")
	}
	client := &http.Client{
		Timeout:   10 * time.Second,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.endpointTLS(login), DisableKeepAlives: true},
	}
	return oauth2.ReuseTokenSourceWithExpiry(nil, endpointTokens(config, client), tokenMargin)
}

// endpointTLS is for the token endpoint. Java has its settings inside sasl.jaas.config.
func (s *settings) endpointTLS(login map[string]string) *tls.Config {
	inner := &settings{values: map[string]setting{"ssl.ca.location": s.take("https.ca.location"), "ssl.ca.pem": s.take("https.ca.pem")}}
	for name, value := range login {
		inner.set(name+" in sasl.jaas.config", name, value)
	}
	config := inner.tlsConfig()
	inner.refuseRest("ssl.")
	s.err = cmp.Or(s.err, inner.err)
	return config
}

func endpointTokens(config clientcredentials.Config, client *http.Client) tokenFunc {
	return func() (*oauth2.Token, error) {
		token, err := config.Token(context.WithValue(context.Background(), oauth2.HTTPClient, client))
		// The body of a refusal may repeat the request, and a URL may have a secret in it.
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			return nil, fmt.Errorf("the token endpoint answers %d %s", refusal.Response.StatusCode, http.StatusText(refusal.Response.StatusCode))
		} else if failure, ok := errors.AsType[*url.Error](err); ok {
			return nil, failure.Err
		} else if err != nil {
			return nil, errors.New("the token endpoint's answer has no token")
		}
		if token.Expiry.IsZero() { // That would be for ever.
			token.Expiry = time.Now().Add(2 * tokenMargin)
		}
		return token, nil
	}
}

// fileTokens reads the file at each login, since another program renews it.
func fileTokens(path string) tokenFunc {
	return func() (*oauth2.Token, error) {
		content, err := os.ReadFile(path)
		return &oauth2.Token{AccessToken: strings.TrimSpace(string(content))}, err
	}
}

// unsecuredSubject returns whom an unsigned token is asked for, which only test clusters take.
func (s *settings) unsecuredSubject(login map[string]string) string {
	if s.choose(s.take("enable.sasl.oauthbearer.unsecure.jwt"), "false", "true") == "true" {
		config := s.take("sasl.oauthbearer.config")
		subject, found := strings.CutPrefix(config.value, "principal=")
		if !found || strings.Contains(subject, " ") {
			s.failf("sasl.oauthbearer.config must be principal=NAME, and no more")
		}
		return subject
	}
	for name := range login {
		if strings.HasPrefix(name, "unsecuredLogin") && name != "unsecuredLoginStringClaim_sub" && name != "unsecuredLoginLifetimeSeconds" {
			s.failf("sasl.jaas.config has %s, which kafka-otel does not support", name)
		}
	}
	return login["unsecuredLoginStringClaim_sub"]
}

func unsecuredTokens(subject string) tokenFunc {
	return func() (*oauth2.Token, error) {
		now, encode := time.Now(), base64.RawURLEncoding.EncodeToString
		claims, err := json.Marshal(struct {
			Subject  string `json:"sub"`
			IssuedAt int64  `json:"iat"`
			Expiry   int64  `json:"exp"`
		}{subject, now.Unix(), now.Add(time.Hour).Unix()})
		return &oauth2.Token{AccessToken: encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + "."}, err
	}
}
