package connect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// The grants of OAuth.
const (
	clientCredentials = "client_credentials"
	jwtBearer         = "urn:ietf:params:oauth:grant-type:jwt-bearer"
)

const (
	// tokenMargin is how long before its end a token is replaced.
	tokenMargin = time.Minute

	// providerTimeout is how long an identity provider may take to answer.
	providerTimeout = 10 * time.Second
)

// endpoint asks an identity provider for tokens, in the words of Kafka's Java client.
// golang.org/x/oauth2 always URL-encodes the secret, which providers that are set up for Java do not undo.
type endpoint struct {
	client            *http.Client
	url, grant, scope string
	id, secret        string
	urlEncode         bool
	assertion         tokenFunc // nil if the secret is used
	latest            expiring[string]
}

// endpointClient takes the TLS settings from the login's options, where Java has them.
func (s *settings) endpointClient(l login, host string) *http.Client {
	inner := s.nested()
	inner.values["ssl.ca.location"], inner.values["ssl.ca.pem"] = s.take("https.ca.location"), s.take("https.ca.pem")
	for name, value := range l.options {
		inner.set(l.option(name).name, name, value)
	}
	config := forHost(inner.tlsConfig(), host)
	config.ServerName = "" // A proxy and a redirection have names of their own.
	inner.warnOfRest("ssl.")
	s.err, s.warnings = cmp.Or(s.err, inner.err), append(s.warnings, inner.warnings...)
	return &http.Client{
		Timeout:   providerTimeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true},
	}
}

// refusal is an HTTP status. The body may repeat the request, so it is left out.
type refusal int

func (r refusal) Error() string {
	return fmt.Sprintf("the token endpoint answers %d %s", int(r), http.StatusText(int(r)))
}

func (e *endpoint) token(ctx context.Context) (string, error) {
	return e.latest.get(func() (string, time.Time, error) { return e.newToken(ctx) })
}

func (e *endpoint) newToken(ctx context.Context) (token string, renewAt time.Time, _ error) {
	form := url.Values{"grant_type": {e.grant}}
	if e.scope != "" {
		form.Set("scope", e.scope)
	}
	ask := e.askWithSecret
	if e.assertion != nil {
		ask = e.askWithAssertion
	}
	body, err := ask(ctx, form)
	if err != nil {
		return "", renewAt, err
	}
	var answer struct {
		AccessToken string      `json:"access_token"`
		IDToken     string      `json:"id_token"`
		ExpiresIn   json.Number `json:"expires_in"`
	}
	_ = json.Unmarshal(body, &answer) // Only the token is needed.
	if token = strings.TrimSpace(cmp.Or(answer.AccessToken, answer.IDToken)); token == "" {
		return "", renewAt, errors.New("the token endpoint's answer has no token")
	}
	life := tokenMargin + 10*time.Second // If the answer does not say, the token serves the logins of one round.
	if seconds, err := answer.ExpiresIn.Float64(); err == nil && seconds > 0 {
		life = time.Duration(min(seconds, 24*60*60)) * time.Second
	}
	return token, time.Now().Add(life - tokenMargin), nil
}

func (e *endpoint) askWithSecret(ctx context.Context, form url.Values) ([]byte, error) {
	user := url.UserPassword(e.id, e.secret)
	if e.urlEncode {
		user = url.UserPassword(javaURLEncode(e.id), javaURLEncode(e.secret))
	}
	body, err := e.post(ctx, form, user)
	if status, _ := errors.AsType[refusal](err); status >= 400 && status < 500 && status != http.StatusTooManyRequests {
		// Some providers take a secret only in the form, where there is one way to encode it.
		form.Set("client_id", e.id)
		form.Set("client_secret", e.secret)
		if body, err := e.post(ctx, form, nil); err == nil {
			return body, nil
		}
	}
	return body, err
}

// javaURLEncode is Java's URLEncoder.
func javaURLEncode(text string) string {
	return strings.NewReplacer("%2A", "*", "~", "%7E").Replace(url.QueryEscape(text))
}

func (e *endpoint) askWithAssertion(ctx context.Context, form url.Values) ([]byte, error) {
	assertion, err := e.assertion(ctx)
	if err != nil {
		return nil, err
	}
	if e.grant == jwtBearer {
		form.Set("assertion", assertion)
		return e.post(ctx, form, nil)
	}
	form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
	form.Set("client_assertion", assertion)
	if e.id != "" {
		form.Set("client_id", e.id)
	}
	return e.post(ctx, form, nil)
}

func (e *endpoint) post(ctx context.Context, form url.Values, user *url.Userinfo) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept", "application/json")
	if secret, given := user.Password(); given {
		request.SetBasicAuth(user.Username(), secret)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, refusal(response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxTextSize))
}

// withoutURL is for a URL that has a secret in it.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
