// Package connect turns the settings that Kafka's own tools read, in Java's or
// librdkafka's spelling, into the options of a franz-go client.
//
// Its errors name settings. They quote a value only through [setting.String],
// and never that of a setting that may hold a secret.
//
// # Rarer settings
//
// docs/connecting.md has the usual ones. These work too:
//
//   - Brokers: client.dns.lookup, metadata.broker.list and broker.address.family.
//   - Trust: -Djavax.net.ssl.trustStore in KAFKA_OPTS, and enable.ssl.certificate.verification=false, which checks nothing.
//   - Encrypted PEM keys: PBES1, the schemes of PKCS12, PBES2 with AES or DES, and OpenSSL's traditional format.
//   - OAuth with client credentials: sasl.oauthbearer.client.credentials.*, sasl.oauthbearer.extensions and https.ca.location,
//     and in JAAS extension_* and the endpoint's ssl.*. The secret goes into the request's header as it is, or URL-encoded with
//     sasl.oauthbearer.header.urlencode=true. If the endpoint refuses that, the secret is sent once more in the form.
//   - OAuth with the grant jwt-bearer: sasl.oauthbearer.jwt.retriever.class, or sasl.oauthbearer.grant.type.
//   - Unsigned tokens, for tests: unsecuredLogin* in JAAS, or enable.sasl.oauthbearer.unsecure.jwt with sasl.oauthbearer.config.
//   - Kerberos: serviceName in JAAS names the service, which is kafka by default. Without JAAS, sasl.kerberos.service.name or
//     sasl.kerberos.principal alone uses the ticket cache. As in Java, GSSAPI is the mechanism if sasl.mechanism is missing.
//   - In krb5.conf: include, includedir, default_realm, dns_lookup_kdc and dns_canonicalize_hostname.
//   - Amazon MSK, in JAAS: awsRoleAccessKeyId, awsRoleSecretAccessKey and awsRoleSessionToken are the keys that ask for the role.
//     Without awsStsRegion, STS is asked in the SDK's region or else the broker's, where Java asks the global endpoint. awsDebugCreds,
//     awsMaxRetries, awsMaxBackOffTimeMs, awsAddDefaultProviders and awsMskRegionProvider are ignored.
//
// A JAAS file has Java's comments, quotes and escapes, and ${NAME} in it stands for -DNAME=VALUE in the JVM's variables.
// Credentials without security.protocol are ignored with a warning.
//
// # Which setting wins
//
// Java's spelling wins over librdkafka's, with a warning. Settings such as sasl.username win over JAAS, a keytab wins over
// a ticket cache, and awsProfileName wins over awsRoleArn. In each of these lists, the first that is given wins:
//
//   - The JAAS file: the setting java.security.auth.login.config, which may have a space in it; the same name after -D in KAFKA_OPTS
//     or in a variable of the JVM, such as JAVA_TOOL_OPTIONS; ~/.java.login.config.
//   - krb5.conf: the setting java.security.krb5.conf; the same name after -D; KRB5_CONFIG, which may be a list; /etc/krb5.conf.
//   - The ticket cache: ticketCache in JAAS; KRB5CCNAME; default_ccache_name in krb5.conf; /tmp/krb5cc_UID.
//   - The AWS region: the setting aws.region; the broker's name; AWS_REGION or the profile; the EC2 instance.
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
