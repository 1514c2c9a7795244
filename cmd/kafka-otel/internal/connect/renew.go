package connect

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"go.opentelemetry.io/otel"
)

// credentials are what the settings and their files give at one time. Each is nil if the protocol has no use for it.
type credentials struct {
	tls       *tls.Config
	mechanism sasl.Mechanism
}

// renewing gives each new connection the credentials that are on disk by then, so that watch outlives a certificate.
// It is also the mechanism of the login.
type renewing struct {
	read func(files) (credentials, error)

	mu     sync.Mutex
	files  files // as they were at the last try
	usable credentials
}

// renewing takes the rest of the settings of TLS and SASL.
func (s *settings) renewing(p protocol, dialer kgo.Opt) *renewing {
	given := maps.Clone(s.values)
	read := func(now files) (credentials, error) {
		again := s.nested()
		again.values, again.files = maps.Clone(given), now
		renewed := again.credentials(p, dialer)
		return renewed, again.err
	}
	return &renewing{read: read, files: s.files, usable: s.credentials(p, dialer)}
}

func (s *settings) credentials(p protocol, dialer kgo.Opt) (c credentials) {
	if p.hasTLS() {
		c.tls = s.tlsConfig()
		s.warnOfRest("ssl.")
	}
	if p.hasSASL() {
		c.mechanism = s.mechanism(dialer)
		s.warnOfRest("sasl.")
	}
	return c
}

// current keeps the last credentials while a file is missing or half written, or a certificate is newer than its key.
func (r *renewing) current() credentials {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, changed := r.files.again()
	if !changed {
		return r.usable
	}
	r.files = now
	if renewed, err := r.read(now); err != nil {
		otel.Handle(fmt.Errorf("a file has changed and cannot be used, so its earlier content stays in use: %w", err))
	} else {
		r.usable = renewed
	}
	return r.usable
}

func (r *renewing) Name() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.usable.mechanism.Name()
}

func (r *renewing) Authenticate(ctx context.Context, broker string) (sasl.Session, []byte, error) {
	return r.current().mechanism.Authenticate(ctx, broker)
}
