package otelkgo

import (
	"context"
	"net"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
)

// cluster makes look-ups through a second client. On the application's own, a
// commit would wait behind a slow look-up, and its hooks would see ours.
type cluster struct {
	application   *kgo.Client
	readCommitted bool

	mu     sync.Mutex
	seeds  []string
	client *kgo.Client // made on first use
	closed bool
}

func newCluster(application *kgo.Client) *cluster {
	return &cluster{
		application:   application,
		readCommitted: option[int8](application, kgo.FetchIsolationLevel) == consumer.Isolation(true),
		seeds:         option[[]string](application, kgo.SeedBrokers),
	}
}

// borrowed hides a mechanism's Close, which is the application's to call.
type borrowed struct{ sasl.Mechanism }

func (c *cluster) options() []kgo.Opt {
	type dialer = func(context.Context, string, string) (net.Conn, error)
	cl := c.application
	opts := []kgo.Opt{
		kgo.SeedBrokers(c.seeds...),
		kgo.Dialer(option[dialer](cl, kgo.Dialer)), // It includes TLS.
		kgo.ClientID(option[string](cl, kgo.ClientID)),
		kgo.MinVersions(option[*kversion.Versions](cl, kgo.MinVersions)),
		kgo.MaxVersions(option[*kversion.Versions](cl, kgo.MaxVersions)),
		kgo.OnRebootstrapRequired(option[func() ([]string, error)](cl, kgo.OnRebootstrapRequired)),
		kgo.DisableClientMetrics(),
		kgo.RequestRetries(2), // The next refresh is the real retry.
	}
	for _, mechanism := range option[[]sasl.Mechanism](cl, kgo.SASL) {
		opts = append(opts, kgo.SASL(borrowed{mechanism}))
	}
	return opts
}

func (c *cluster) connect() (*kgo.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, kgo.ErrClientClosed
	}
	var err error
	if c.client == nil {
		c.client, err = kgo.NewClient(c.options()...)
	}
	return c.client, err
}

func (c *cluster) reseed(addrs []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seeds = slices.Clone(addrs)
	if c.client == nil {
		return nil
	}
	return c.client.UpdateSeedBrokers(addrs...)
}

func (c *cluster) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil {
		go c.client.Close() // Closing a TLS connection can wait for the broker.
	}
	c.client, c.closed = nil, true
}
