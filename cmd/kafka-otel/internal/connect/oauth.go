package connect

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

// tokenFunc returns a token. Its errors hold no secret.
type tokenFunc func(context.Context) (string, error)

// oauth returns OAUTHBEARER.
func (s *settings) oauth(l login) sasl.Mechanism {
	s.choose(s.take("sasl.oauthbearer.method"), "oidc", "default")
	if unsigned := s.unsecuredOptions(); unsigned != nil {
		l.options = unsigned
	}
	extensions := map[string]string{}
	for option, value := range l.options {
		for _, prefix := range []string{"extension_", "unsecuredLoginExtension_"} {
			if name, found := strings.CutPrefix(option, prefix); found {
				extensions[name] = value
			}
		}
	}
	for pair := range strings.SplitSeq(s.take("sasl.oauthbearer.extensions").value, ",") {
		if name, value, found := strings.Cut(pair, "="); found {
			extensions[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return bearer(s.tokens(l), extensions)
}

func bearer(tokens tokenFunc, extensions map[string]string) sasl.Mechanism {
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := tokens(ctx)
		if err != nil {
			return oauth.Auth{}, fmt.Errorf("get a token for OAUTHBEARER: %w", err)
		}
		return oauth.Auth{Token: token, Extensions: extensions}, nil
	})
}

func (s *settings) tokens(l login) tokenFunc {
	retriever := s.chooseClass("sasl.oauthbearer.jwt.retriever.class",
		"DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever", "JwtBearerJwtRetriever")
	e := &endpoint{
		url:       s.take("sasl.oauthbearer.token.endpoint.url").word(),
		grant:     s.choose(s.take("sasl.oauthbearer.grant.type"), clientCredentials, jwtBearer),
		assertion: s.assertions(),
		scope:     strings.TrimSpace(cmp.Or(s.take("sasl.oauthbearer.scope").value, l.options["scope"])),
		id:        strings.TrimSpace(cmp.Or(s.take("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id").value, l.options["clientId"])),
		secret: strings.TrimSpace(cmp.Or(
			s.take("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret").value, l.options["clientSecret"])),
		urlEncode: s.choose(s.take("sasl.oauthbearer.header.urlencode"), "false", "true") == "true",
	}
	if retriever == "JwtBearerJwtRetriever" {
		e.grant = jwtBearer
	}
	hasCredentials := e.assertion != nil || e.id != "" && e.secret != ""
	if isUnsecured(l.options) && (e.url == "" || !hasCredentials) {
		return s.unsecuredTokens(l.options)
	}
	address, err := url.Parse(e.url)
	switch {
	case err == nil && address.Scheme == "file":
		return fileTokens(pathOf(address))
	case err != nil || address.Scheme != "https" && address.Scheme != "http":
		s.failWithout(l, "OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url, with an https, http or file URL")
		return nil
	case e.grant == jwtBearer && e.assertion == nil:
		s.failf("the grant jwt-bearer needs sasl.oauthbearer.assertion.file or sasl.oauthbearer.assertion.private.key.file")
	case !hasCredentials:
		s.failWithout(l, "OAUTHBEARER needs clientId and clientSecret in sasl.jaas.config, or sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret")
	}
	e.client = s.endpointClient(l, address.Hostname())
	return e.token
}

// fileTokens reads the file at each login, since another program renews it.
func fileTokens(path string) tokenFunc {
	return func(context.Context) (string, error) {
		content, err := readLimited(path)
		token := strings.TrimSpace(string(content))
		if err == nil && token == "" {
			err = fmt.Errorf("%q is empty", path)
		}
		return token, err
	}
}
