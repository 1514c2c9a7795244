package connect

import (
	"crypto/tls"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestTheWrongProtocolIsNamed(t *testing.T) {
	own := newParty(t)
	secure, login := kfake.TLS(own.Server), []kfake.Opt{kfake.EnableSASL(), kfake.Superuser(mechanismPlain, "app", secret)}
	file := "sasl.mechanism=PLAIN\nsasl.username=app\nsasl.password=hunter2\nssl.ca.location=" + own.File + "\nsecurity.protocol="
	for _, c := range []struct {
		listener        []kfake.Opt
		protocol, cause string
	}{
		{append(login, secure), ssl, "wants a login, and security.protocol is SSL: set it to SASL_SSL"},
		{login, plaintext, "wants a login, and security.protocol is PLAINTEXT: set it to SASL_PLAINTEXT"},
		{[]kfake.Opt{secure}, plaintext, "wants TLS, and security.protocol is PLAINTEXT: set it to SSL or SASL_SSL"},
		{append(login, secure), saslPlaintext, "wants TLS, and security.protocol is SASL_PLAINTEXT: set it to SSL or SASL_SSL"},
	} {
		assert.ErrorContains(t, ping(t, startBroker(t, c.listener...), file+c.protocol), c.cause)
	}
}

func TestARefusedMechanismIsNamed(t *testing.T) {
	for code, cause := range map[*kerr.Error]string{
		kerr.IllegalSaslState:         "takes no login, and security.protocol is SASL_PLAINTEXT: set it to PLAINTEXT",
		kerr.UnsupportedSaslMechanism: `takes only ["SCRAM-SHA-512"] as sasl.mechanism`,
	} {
		cluster := testkit.Must(kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL()))(t)
		t.Cleanup(cluster.Close)
		cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			cluster.KeepControl()
			return &kmsg.SASLHandshakeResponse{Version: request.GetVersion(), ErrorCode: code.Code, SupportedMechanisms: []string{mechanismScram512}}, nil, true
		})
		assert.ErrorContains(t, ping(t, cluster.ListenAddrs()[0], plainLogin+"sasl.username=app\nsasl.password="+secret), cause)
	}
}

func TestARefusedCertificateIsNamed(t *testing.T) {
	server, trusted, other := newParty(t), newParty(t), newParty(t)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		config := server.Server.Clone()
		config.ClientAuth, config.ClientCAs, config.MaxVersion = tls.RequireAndVerifyClientCert, trusted.Client.RootCAs, version
		broker, file := startBroker(t, kfake.TLS(config)), "security.protocol=SSL\nssl.ca.location="+server.File+"\nssl.keystore.location="
		for store, cause := range map[string]string{
			"":                                   "the broker wants a client's certificate, and the settings give none",
			save(t, other.keyPEM+other.leafText): `the broker refuses the client's certificate "CN=localhost"`,
			save(t, trusted.expired(t)):          `the client's certificate "CN=localhost" expired at 2001-01-01T00:00:00Z`,
		} {
			assert.ErrorContains(t, ping(t, broker, file+store), cause)
		}
	}
}
