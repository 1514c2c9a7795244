package connect

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const (
	mechanismPlain    = "PLAIN"
	mechanismScram256 = "SCRAM-SHA-256"
	mechanismScram512 = "SCRAM-SHA-512"
	mechanismOAuth    = "OAUTHBEARER"
	mechanismKerberos = "GSSAPI"
	mechanismIAM      = "AWS_MSK_IAM"
)

// mechanism takes the option that connects, for a login that has to be tried first.
func (s *settings) mechanism(dialer kgo.Opt) sasl.Mechanism {
	given := s.take("sasl.mechanism", "sasl.mechanisms")
	name := s.choose(given, mechanismKerberos, mechanismPlain, mechanismScram256, mechanismScram512, mechanismOAuth, mechanismIAM)
	s.chooseClass("sasl.login.class", "DefaultLogin", "OAuthBearerRefreshingLogin", "KerberosLogin")
	s.chooseClass("sasl.client.callback.handler.class",
		"SaslClientCallbackHandler", "OAuthBearerSaslClientCallbackHandler", "KerberosClientCallbackHandler", iamHandler, iamTokenHandler)
	handler := s.chooseClass("sasl.login.callback.handler.class",
		"OAuthBearerLoginCallbackHandler", "OAuthBearerUnsecuredLoginCallbackHandler", "DefaultLoginCallbackHandler", iamTokenHandler, googleHandler)
	user, password := s.take("sasl.username"), s.take("sasl.password")
	if name == mechanismOAuth && handler != iamTokenHandler && handler != googleHandler {
		return s.oauth(s.login(tokenModules))
	}
	s.ignore("sasl.oauthbearer.")
	switch {
	case name == mechanismKerberos:
		return s.kerberos(given, password)
	case name == mechanismOAuth && handler == googleHandler:
		return s.google()
	case name == mechanismOAuth || name == mechanismIAM:
		return s.iam(name)
	}
	return s.passwordLogin(name, user.value, password.value, dialer)
}

func (s *settings) passwordLogin(name, user, password string, dialer kgo.Opt) sasl.Mechanism {
	l := s.login(passwordModules)
	auth := scram.Auth{
		User: cmp.Or(user, l.options["username"]), Pass: cmp.Or(password, l.options["password"]), IsToken: l.isTrue("tokenauth"),
	}
	if auth.User == "" || auth.Pass == "" {
		s.failWithout(l, "sasl.mechanism "+name+" needs a username and a password: in sasl.jaas.config, "+
			"as sasl.username and sasl.password, or in the JAAS file that "+loginFileKey+" names")
	}
	javas := scram.Auth{User: asLatin1(auth.User), Pass: asLatin1(auth.Pass), IsToken: auth.IsToken}
	if s.inUTF8 && password == "" && javas.User+javas.Pass != auth.User+auth.Pass {
		return &eitherReading{readings: []sasl.Mechanism{withPassword(name, auth), withPassword(name, javas)}, dialer: dialer}
	}
	return withPassword(name, auth)
}

func withPassword(mechanism string, auth scram.Auth) sasl.Mechanism {
	switch mechanism {
	case mechanismScram256:
		return auth.AsSha256Mechanism()
	case mechanismScram512:
		return auth.AsSha512Mechanism()
	default:
		return plain.Auth{User: auth.User, Pass: auth.Pass}.AsMechanism()
	}
}

// eitherReading is for a password beyond ASCII in a file in UTF-8. Java misreads it, and so
// does a broker that has it from a file of its own. Only the broker can say which reading it has.
type eitherReading struct {
	readings []sasl.Mechanism
	dialer   kgo.Opt
	accepted atomic.Pointer[sasl.Mechanism]
}

func (e *eitherReading) Name() string { return e.readings[0].Name() }

func (e *eitherReading) Authenticate(ctx context.Context, broker string) (_ sasl.Session, _ []byte, err error) {
	for i := 0; e.accepted.Load() == nil; i++ {
		if err = e.try(ctx, broker, e.readings[i]); err == nil {
			e.accepted.Store(&e.readings[i])
		} else if i == len(e.readings)-1 || !isHangUp(err) && !errors.Is(err, kerr.SaslAuthenticationFailed) {
			return nil, nil, err
		}
	}
	return (*e.accepted.Load()).Authenticate(ctx, broker)
}

// try logs in on a connection of its own, since a broker hangs up after a refusal.
func (e *eitherReading) try(ctx context.Context, broker string, reading sasl.Mechanism) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ClientID(defaultClientID), e.dialer, kgo.SASL(reading), kgo.DisableClientMetrics())
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Ping(ctx)
}
