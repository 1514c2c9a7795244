//go:build cgo

package otelconfluent

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

// TokenSource returns an OAUTHBEARER token that is valid now.
type TokenSource func(ctx context.Context) (kafka.OAuthBearerToken, error)

// SetOAuthBearerToken is [kafka.Consumer.SetOAuthBearerToken], for the look-ups too.
func (c *Consumer) SetOAuthBearerToken(token kafka.OAuthBearerToken) error {
	return c.authenticate(tokenLogin(token))
}

// SetSaslCredentials is [kafka.Consumer.SetSaslCredentials], for the look-ups too.
func (c *Consumer) SetSaslCredentials(username, password string) error {
	return c.authenticate(&login{apply: func(handle *kafka.Consumer) error { return handle.SetSaslCredentials(username, password) }})
}

// SetLookupTokenSource gives the look-ups tokens of their own. An application
// hears that its token is running out only through Poll, so without this, lag
// is absent from some time after it gets stuck. source is called in the background, when
// the look-ups have no token or half of its life is over. Its tokens never reach the consumer itself.
func (c *Consumer) SetLookupTokenSource(source TokenSource) {
	c.cluster.credentials.source.Store(&source)
	c.cluster.logins.Reset()
	c.instruments.Fetch.Refresh()
}

func (c *Consumer) authenticate(l *login) error {
	err := l.apply(c.Consumer)
	if err == nil {
		c.cluster.credentials.latest.Store(l)
		c.cluster.logins.Reset()
	}
	return err
}

// login is a token or a password.
type login struct {
	apply            func(handle *kafka.Consumer) error
	renewAt, expires time.Time // of a token
}

func tokenLogin(token kafka.OAuthBearerToken) *login {
	return &login{
		apply:   func(handle *kafka.Consumer) error { return handle.SetOAuthBearerToken(token) },
		renewAt: time.Now().Add(time.Until(token.Expiration) / 2), expires: token.Expiration,
	}
}

// credentials are those that were set after the consumer was made.
type credentials struct {
	latest atomic.Pointer[login]
	source atomic.Pointer[TokenSource]
	asking lookup.Logins // spares an identity provider that fails
}

// renewToken fails only if that leaves no valid token.
func (c *credentials) renewToken(ctx context.Context) error {
	source, latest := c.source.Load(), c.latest.Load()
	if source == nil || *source == nil || latest != nil && time.Now().Before(latest.renewAt) {
		return nil
	}
	err := c.asking.Try(ctx, func() error {
		token, err := (*source)(ctx)
		if err != nil {
			return lookup.Refused(fmt.Errorf("the token source: %w", err))
		}
		c.latest.Store(tokenLogin(token))
		return nil
	})
	if latest != nil && time.Now().Before(latest.expires) {
		return nil
	}
	return err
}

func (c *credentials) give(h *handle) error {
	latest := c.latest.Load()
	if latest == h.has {
		return nil
	}
	err := latest.apply(h.Consumer)
	if err == nil {
		h.has = latest
	}
	return err
}
