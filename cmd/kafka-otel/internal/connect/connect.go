// Package connect turns the settings that Kafka's own tools read, in Java's or
// librdkafka's spelling, into the options of a franz-go client.
//
// Its errors name settings. They quote a value only through [setting.String],
// and never that of a setting that may hold a secret.
package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The values of security.protocol.
const (
	plaintext     = "PLAINTEXT"
	ssl           = "SSL"
	saslPlaintext = "SASL_PLAINTEXT"
	saslSSL       = "SASL_SSL"
)

var protocols = []string{plaintext, ssl, saslPlaintext, saslSSL}

// Options reads the properties file at path, which may be empty for none, and the
// KAFKA_OTEL_ variables of environment. brokers, unless empty, replaces bootstrap.servers.
func Options(path string, environment []string, brokers string) ([]kgo.Opt, error) {
	s, err := load(path, environment)
	if err != nil {
		return nil, err
	}
	protocol := s.protocol()
	list := s.take("bootstrap.servers", "metadata.broker.list")
	if brokers != "" {
		list = setting{name: "-brokers", value: brokers}
	}
	opts := []kgo.Opt{
		kgo.SeedBrokers(s.seeds(list, protocol)...), kgo.ClientID(cmp.Or(s.take("client.id").value, "kafka-otel")), kgo.DisableClientMetrics(),
	}
	if timeout := s.milliseconds("request.timeout.ms", "socket.timeout.ms"); timeout > 0 {
		opts = append(opts, kgo.RequestTimeoutOverhead(min(max(timeout, time.Second), 15*time.Minute))) // franz-go's bounds
	}
	var secure *tls.Config
	if protocol == ssl || protocol == saslSSL {
		secure = s.tlsConfig()
		s.refuseRest("ssl.")
	}
	if protocol == saslPlaintext || protocol == saslSSL {
		opts = append(opts, kgo.SASL(s.mechanism()))
		s.refuseRest("sasl.")
	}
	opts = append(opts, s.dialer(secure)...)
	s.choose(s.take("client.dns.lookup"), "use_all_dns_ips", "default")
	s.refuseRest("security.", "bootstrap.controllers", "plugin.library.paths")
	return opts, s.err
}

func (s *settings) protocol() string {
	given := s.take("security.protocol")
	if given.value != "" {
		return s.choose(given, protocols...)
	}
	// Kafka would connect without them, and a broker that wants them just hangs up.
	for _, key := range []string{
		"sasl.jaas.config", "sasl.username", "sasl.password", "ssl.truststore.location", "ssl.keystore.location", "ssl.ca.location",
	} {
		if unused := s.values[key]; unused.value != "" {
			s.failf("%s has no effect without security.protocol: set that to one of %s", unused.name, strings.Join(protocols, ", "))
		}
	}
	return plaintext
}

func (s *settings) seeds(list setting, protocol string) []string {
	addresses := strings.FieldsFunc(list.value, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"'`, r) })
	if len(addresses) == 0 {
		s.failf("no brokers: give -brokers HOST:PORT, or -config with bootstrap.servers")
	}
	for i, address := range addresses {
		// Addresses are often copied from a broker's listeners, whose names may be anything.
		if listener, rest, found := strings.Cut(address, "://"); found {
			if listener = strings.ToUpper(listener); listener != protocol && slices.Contains(protocols, listener) {
				s.failf("%s names a %s listener, but security.protocol is %s: set that in the file of -config", list.name, listener, protocol)
			}
			address = strings.TrimSuffix(rest, "/")
		}
		var err error
		if addresses[i], err = hostPort(address); err != nil {
			s.failf("%s: %w", setting{list.name, address}, err)
		}
	}
	return addresses
}

func hostPort(address string) (string, error) {
	if strings.LastIndex(address, ":") <= strings.LastIndex(address, "]") {
		address += ":9092"
	}
	host, port, err := net.SplitHostPort(address)
	if number, _ := strconv.Atoi(port); err != nil || host == "" || strings.ContainsAny(host, "@/=") || number < 1 || number > 65535 {
		return "", errors.New("give HOST:PORT, with a port from 1 to 65535")
	}
	return address, nil
}

// dialer connects without TLS if secure is nil.
func (s *settings) dialer(secure *tls.Config) []kgo.Opt {
	plain := &net.Dialer{Timeout: cmp.Or(s.milliseconds("socket.connection.setup.timeout.ms"), 10*time.Second)}
	dial := plain.DialContext
	if secure != nil {
		dial = (&tls.Dialer{NetDialer: plain, Config: secure}).DialContext
	}
	family := map[string]string{"v4": "4", "v6": "6"}[s.choose(s.take("broker.address.family"), "any", "v4", "v6")]
	return []kgo.Opt{
		kgo.DialTimeout(plain.Timeout),
		kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network+family, address)
			if _, dialing := errors.AsType[*net.OpError](err); err != nil && secure != nil && !dialing {
				err = fmt.Errorf("TLS with %s: %w", address, err)
			}
			return conn, err
		}),
	}
}
