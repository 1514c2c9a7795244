package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
)

// serverNameKey is for a flag alone. Kafka has no such setting, and no key of a file keeps a dash.
const serverNameKey = "server-name"

// dialer opens connections to brokers, with TLS if the protocol has it.
type dialer struct {
	protocol       protocol
	seeds          []string
	timeout        time.Duration
	family         string // 4, 6 or empty
	canonicalSeeds bool   // a seed is an alias, and its certificate has the name of the broker behind it
	serverName     string // what every broker's certificate must have, if not the broker's own name
	credentials    *renewing
}

func (s *settings) dialer() *dialer {
	const canonical = "resolve_canonical_bootstrap_servers_only"
	return &dialer{
		protocol:       s.protocol(),
		seeds:          s.seeds(s.take("bootstrap.servers", "metadata.broker.list")),
		timeout:        cmp.Or(s.duration(s.take("socket.connection.setup.timeout.ms"), time.Millisecond), 10*time.Second),
		family:         map[string]string{"v4": "4", "v6": "6"}[s.choose(s.take("broker.address.family"), "any", "v4", "v6")],
		canonicalSeeds: s.choose(s.take("client.dns.lookup"), "use_all_dns_ips", "default", canonical) == canonical,
		serverName:     s.take(serverNameKey).word(),
	}
}

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, network+d.family, address)
	if err != nil {
		return nil, err
	}
	conn := &explained{Conn: socket, address: address, protocol: d.protocol}
	if !d.protocol.hasTLS() {
		return conn, nil
	}
	host, _, _ := net.SplitHostPort(address) // It could be dialled.
	if d.canonicalSeeds && slices.Contains(d.seeds, address) {
		host = cmp.Or(canonicalName(ctx, socket.RemoteAddr()), host)
	}
	config := forHost(d.credentials.current().tls, cmp.Or(d.serverName, host))
	config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		conn.certificate = chooseCertificate(config.Certificates, request)
		return conn.certificate, nil
	}
	secure := tls.Client(socket, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = socket.Close() // The handshake's error says more.
		return nil, fmt.Errorf("TLS with %s: %w", address, conn.explainHandshake(err))
	}
	conn.Conn = secure
	return conn, nil
}

// canonicalName is Java's: a name of the address that leads back to it. It is empty if there is none.
func canonicalName(ctx context.Context, remote net.Addr) string {
	ip, _, _ := net.SplitHostPort(remote.String())
	names, _ := net.DefaultResolver.LookupAddr(ctx, ip)
	for _, name := range names {
		if addresses, _ := net.DefaultResolver.LookupHost(ctx, name); slices.Contains(addresses, ip) {
			return strings.TrimSuffix(name, ".")
		}
	}
	return ""
}
