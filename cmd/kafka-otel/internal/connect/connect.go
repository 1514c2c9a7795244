// Package connect turns the settings that Kafka's own tools read, in Java's or
// librdkafka's spelling, into the options of a franz-go client.
//
// Its errors name settings. They quote a value only through [setting.String],
// and never that of a setting that may hold a secret.
package connect

import (
	"cmp"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel"
)

const (
	defaultClientID = "kafka-otel"
	brokersFlag     = "-brokers"
)

// The values of security.protocol.
const (
	plaintext     = "PLAINTEXT"
	ssl           = "SSL"
	saslPlaintext = "SASL_PLAINTEXT"
	saslSSL       = "SASL_SSL"
)

// Override is a source of settings that wins over the file and the variables.
type Override interface {
	apply(s *settings, environment []string)
}

// Options reads the properties file at path, which may be empty for none, and the
// variables of environment. brokers, unless empty, replaces bootstrap.servers.
// Warnings go to [otel.Handle], now and when a renewed file cannot be read.
func Options(path string, environment []string, brokers string, overrides ...Override) ([]kgo.Opt, error) {
	s, err := load(path, environment)
	if err != nil {
		return nil, err
	}
	if brokers != "" {
		s.ignore("metadata.broker.list")
		s.set(brokersFlag, "bootstrap.servers", brokers)
	}
	for _, override := range overrides {
		override.apply(s, environment)
	}
	d := s.dialer()
	opts := []kgo.Opt{
		kgo.SeedBrokers(d.seeds...), kgo.DialTimeout(d.timeout), kgo.Dialer(d.dial),
		kgo.ClientID(cmp.Or(s.take("client.id").value, defaultClientID)), kgo.DisableClientMetrics(),
	}
	// librdkafka has both keys, and they may differ.
	if timeout := s.duration(cmp.Or(s.take("request.timeout.ms"), s.take("socket.timeout.ms")), time.Millisecond); timeout > 0 {
		opts = append(opts, kgo.RequestTimeoutOverhead(min(max(timeout, time.Second), 15*time.Minute))) // franz-go's bounds
	}
	d.credentials = s.renewing(d.protocol, kgo.Dialer(d.dial))
	if d.protocol.hasSASL() {
		opts = append(opts, kgo.SASL(d.credentials))
	}
	s.warnOfRest("security.")
	for _, warning := range s.warnings {
		otel.Handle(warning)
	}
	return opts, s.err
}

// protocol is a value of security.protocol.
type protocol string

func (p protocol) hasTLS() bool  { return p == ssl || p == saslSSL }
func (p protocol) hasSASL() bool { return p == saslPlaintext || p == saslSSL }

func (s *settings) protocol() protocol {
	given := s.take("security.protocol")
	for _, key := range []string{
		"sasl.jaas.config", "sasl.username", "sasl.password", "ssl.truststore.location", "ssl.keystore.location", "ssl.ca.location",
	} {
		if unused := s.values[key]; given.value == "" && unused.value != "" {
			s.warn(unused.name + " has no effect without security.protocol, so the connection has no TLS and no login")
			break
		}
	}
	return protocol(s.choose(given, plaintext, ssl, saslPlaintext, saslSSL))
}

func (s *settings) seeds(list setting) []string {
	addresses := strings.FieldsFunc(list.value, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"'`, r) })
	if controllers := s.take("bootstrap.controllers"); len(addresses) == 0 && controllers.value != "" {
		s.failf("%s names controllers, which know nothing of groups: give -brokers HOST:PORT, or bootstrap.servers", controllers.name)
	} else if len(addresses) == 0 {
		s.failf("no brokers: give -brokers HOST:PORT, or -config with bootstrap.servers")
	}
	for i, address := range addresses {
		// Addresses are often copied from a broker's listeners, whose names need not be their protocols.
		if _, rest, found := strings.Cut(address, "://"); found {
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
