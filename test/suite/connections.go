package suite

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/kafkaotel/kafka-otel/test/simnet"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// NewHost returns a new process's side of the cluster's network, and nil for the real network.
func (c *Cluster) NewHost() *simnet.Host {
	if c.network == nil {
		return nil
	}
	return c.network.NewHost()
}

// seesChangesSoon spares a test the wait before franz-go asks for metadata again.
func seesChangesSoon() kgo.Opt { return kgo.MetadataMinAge(50 * time.Millisecond) }

// ConnectionOptions are what a franz-go client needs to reach brokers on the real network.
func ConnectionOptions(brokers []string, s *Security) []kgo.Opt {
	return ConnectionOptionsFrom(nil, brokers, s)
}

// ConnectionOptionsFrom is ConnectionOptions for a client on host, which may be nil.
func ConnectionOptionsFrom(host *simnet.Host, brokers []string, s *Security) []kgo.Opt {
	opts := []kgo.Opt{kgo.SeedBrokers(brokers...), kgo.DisableClientMetrics()}
	if s != nil {
		opts = append(opts, kgo.SASL(scram.Auth{User: s.User, Pass: s.Password}.AsSha256Mechanism()))
	}
	switch {
	case host == nil && s == nil:
		return append(opts, seesChangesSoon())
	case host == nil:
		return append(opts, seesChangesSoon(), kgo.DialTLSConfig(s.Certificate.Client))
	case s == nil:
		return append(opts, kgo.Dialer(host.Dial))
	default:
		return append(opts, kgo.Dialer(dialTLS(host, s.Certificate.Client)))
	}
}

// dialTLS is for franz-go, which takes either a dialer or settings for TLS.
func dialTLS(host *simnet.Host, settings *tls.Config) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := host.Dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		own := settings.Clone()
		own.ServerName, _, _ = net.SplitHostPort(address) // The dial has shown it to be valid.
		secured := tls.Client(conn, own)
		if err := secured.HandshakeContext(ctx); err != nil {
			_ = conn.Close() // The handshake's error says more.
			return nil, err
		}
		return secured, nil
	}
}

// NewClient returns a plain client that lasts for the test.
func (c *Cluster) NewClient(opts ...kgo.Opt) *kgo.Client {
	opts = slices.Concat(ConnectionOptionsFrom(c.NewHost(), c.Brokers, c.Security), []kgo.Opt{seesChangesSoon()}, opts)
	client := testkit.Must(kgo.NewClient(append(opts, kgo.RecordPartitioner(kgo.ManualPartitioner()))...))(c.t)
	c.t.Cleanup(client.Close)
	return client
}

// Connections counts those of all brokers.
type Connections struct {
	Open, Dialled int

	// Used are those of the dialled that have carried a request. It needs a cluster without TLS.
	Used int
}

// Connections returns the counts of an in-process cluster.
func (c *Cluster) Connections() (all Connections) {
	for _, gate := range c.Gates {
		all.Open, all.Dialled, all.Used = all.Open+gate.Open(), all.Dialled+gate.Dials(), all.Used+gate.Used()
	}
	return all
}
