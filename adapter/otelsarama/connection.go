package otelsarama

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
)

// request is a kind of request, with the version that has all that look-ups need.
type request struct{ key, version int16 }

var (
	fetchRequest       = request{1, 10} // may return zstd
	offsetsRequest     = request{2, 2}  // has isolation levels
	metadataRequest    = request{3, 10} // has topic ids
	commitsRequest     = request{9, 2}  // can ask for every partition
	coordinatorRequest = request{10, 0}
	configsRequest     = request{32, 1}
)

// connection is a connection to one broker, which serves one look-up at a time.
type connection struct {
	*sarama.Broker
	cfg      sarama.Config
	socket   socket
	versions map[int16]sarama.ApiVersionsResponseKey
}

// version goes by the broker. Config.Version may name versions that it has dropped.
func (c *connection) version(r request) int16 {
	offered := c.versions[r.key]
	return max(min(r.version, offered.MaxVersion), offered.MinVersion)
}

// Close closes the socket first, since sarama's Close waits for a request in progress.
func (c *connection) Close() error {
	c.socket.interrupt()
	return c.Broker.Close()
}

// socket is sarama's dialer, and then its connection. It gives what sarama has
// no call for: a way to cancel, and the size of a response.
type socket struct {
	net.Conn
	dial     func(network, address string) (net.Conn, error)
	received atomic.Int64

	mu          sync.Mutex // guards setting Conn
	interrupted bool
}

func (s *socket) Dial(network, address string) (net.Conn, error) {
	conn, err := s.dial(network, address)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Conn = conn
	if s.interrupted {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	return s, nil
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.received.Add(int64(n))
	return n, err
}

func (s *socket) interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interrupted = true
	if s.Conn != nil {
		_ = s.Close() // What was using it then fails, and says so.
	}
}

// dialFunc connects as the application's client does.
func dialFunc(ctx context.Context, cfg *sarama.Config) func(network, address string) (net.Conn, error) {
	if cfg.Net.Proxy.Enable {
		return cfg.Net.Proxy.Dialer.Dial
	}
	dialer := net.Dialer{Timeout: cfg.Net.DialTimeout, KeepAlive: cfg.Net.KeepAlive, LocalAddr: cfg.Net.LocalAddr}
	return func(network, address string) (net.Conn, error) { return dialer.DialContext(ctx, network, address) }
}

func dial(ctx context.Context, cfg sarama.Config, address string) (*connection, error) {
	c := &connection{Broker: sarama.NewBroker(address), cfg: cfg, versions: map[int16]sarama.ApiVersionsResponseKey{}}
	c.socket.dial = dialFunc(ctx, &cfg)
	c.cfg.Net.Proxy.Enable, c.cfg.Net.Proxy.Dialer = true, &c.socket
	c.cfg.MetricRegistry = sarama.NewConfig().MetricRegistry // The application's must not count our requests.
	c.cfg.ApiVersionsRequest = false                         // Older versions would send it while we do.
	defer context.AfterFunc(ctx, c.socket.interrupt)()
	if err := c.Open(&c.cfg); err != nil {
		return nil, err
	}
	if _, err := c.Connected(); err != nil {
		c.socket.interrupt()
		if cfg.Net.SASL.Enable && c.socket.received.Load() > 0 {
			return nil, consumer.LoginFailure(err)
		}
		return nil, err
	}
	// The login has gone by the application's version. From here on it would only hold requests back.
	c.cfg.Version = sarama.MaxVersion
	resp, err := c.ApiVersions(new(sarama.ApiVersionsRequest))
	if err != nil {
		_ = c.Close() // It has failed already.
		return nil, err
	}
	for _, api := range resp.ApiKeys {
		c.versions[api.ApiKey] = api
	}
	return c, nil
}

// seeds replaces each address by the hosts behind it if cfg says so, since
// Kerberos and TLS may know only those names.
func seeds(ctx context.Context, addrs []string, cfg *sarama.Config) (canonical []string, _ error) {
	if !cfg.Net.ResolveCanonicalBootstrapServers {
		return addrs, nil
	}
	connect := dialFunc(ctx, cfg)
	resolver := net.Resolver{Dial: func(_ context.Context, network, address string) (net.Conn, error) { return connect(network, address) }}
	for _, addr := range addrs {
		host, port, err := net.SplitHostPort(addr)
		if err != nil {
			return canonical, err
		}
		ips, err := resolver.LookupHost(ctx, host)
		if err != nil {
			return canonical, err
		}
		for _, ip := range ips {
			names, err := resolver.LookupAddr(ctx, ip)
			if err != nil {
				return canonical, err
			}
			canonical = append(canonical, net.JoinHostPort(strings.TrimSuffix(names[0], "."), port))
		}
	}
	return canonical, nil
}
