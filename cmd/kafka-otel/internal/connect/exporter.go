package connect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// ExporterFlags is the [Override] of kafka_exporter's flags --kafka.server, --tls.* and --sasl.*, and of its
// variables. It has the flags that were given, by their names without dashes. A switch is "true" or "false".
type ExporterFlags map[string]string

// ExporterBrokers is where kafka_exporter looks if it is told nothing.
const ExporterBrokers = "kafka:9092"

func (f ExporterFlags) get(name string) setting {
	if f[name] == "" {
		return setting{}
	}
	return setting{"--" + name, f[name]}
}

func (f ExporterFlags) apply(s *settings, environment []string) {
	f.applyBrokers(s)
	p := f.applyProtocol(s)
	if p.hasTLS() {
		f.applyTLS(s)
	} else {
		f.warnOfIdle(s, "tls.", "TLS")
	}
	if p.hasSASL() {
		f.applyLogin(s, environment)
	} else {
		f.warnOfIdle(s, "sasl.", "login")
	}
}

func (f ExporterFlags) applyBrokers(s *settings) {
	servers, others := f.get("kafka.server"), s.values["bootstrap.servers"]
	switch {
	case servers.value != "" && others.name == brokersFlag:
		servers = setting{servers.name + " or " + others.name, servers.value + "," + others.value}
	case servers.value == "" && s.peek("bootstrap.servers", "metadata.broker.list", "bootstrap.controllers").value == "":
		servers = setting{"--kafka.server", ExporterBrokers}
	}
	s.setLiteral(servers, "bootstrap.servers", "metadata.broker.list")
}

// applyProtocol lets each of the two switches decide its own half of security.protocol.
func (f ExporterFlags) applyProtocol(s *settings) protocol {
	p := protocol(s.choose(s.peek("security.protocol"), plaintext, ssl, saslPlaintext, saslSSL))
	tls, sasl := f.get("tls.enabled"), f.get("sasl.enabled")
	if tls.value == "" && sasl.value == "" {
		return p
	}
	isOn := func(given setting, otherwise bool) bool {
		return given.value == "true" || given.value == "" && otherwise
	}
	switch withTLS, withSASL := isOn(tls, p.hasTLS()), isOn(sasl, p.hasSASL()); {
	case withTLS && withSASL:
		p = saslSSL
	case withTLS:
		p = ssl
	case withSASL:
		p = saslPlaintext
	default:
		p = plaintext
	}
	s.set(cmp.Or(tls.name, sasl.name), "security.protocol", string(p))
	return p
}

// warnOfIdle is for flags whose switch has been forgotten. One that is turned off is no slip.
func (f ExporterFlags) warnOfIdle(s *settings, prefix, missing string) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		isDefault := f[name] == "false" || name == "sasl.handshake"
		if strings.HasPrefix(name, prefix) && f[prefix+"enabled"] == "" && !isDefault {
			s.warn("--" + name + " has no effect without --" + prefix + "enabled, so the connection has no " + missing)
			return
		}
	}
}

func (f ExporterFlags) applyTLS(s *settings) {
	if name := f.get("tls.server-name"); name.value != "" {
		s.values[serverNameKey] = name
		s.ignore("ssl.endpoint.identification.algorithm")
	}
	skip := f.get("tls.insecure-skip-tls-verify")
	s.setLiteral(setting{skip.name, map[string]string{"true": "false", "false": "true"}[skip.value]}, "enable.ssl.certificate.verification")
	if skip.value != "true" { // A chart may then mount a file with nothing in it.
		s.setLiteral(f.get("tls.ca-file"), "ssl.ca.location", "ssl.truststore.", "ssl.ca.pem")
	}

	certificate, key := f.get("tls.cert-file"), f.get("tls.key-file")
	canRead := func(file setting) bool {
		if file.value == "" {
			return false
		}
		_, err := s.files.read(file.word())
		return err == nil
	}
	switch {
	case certificate.value == "" && key.value == "":
	case !canRead(certificate) && !canRead(key): // Charts name both files, whether or not the secret has them.
		s.warn("neither --tls.cert-file nor --tls.key-file names a file that can be read, so both are ignored")
	case certificate.value == "" || key.value == "":
		s.failf("give both --tls.cert-file and --tls.key-file, or neither")
	default:
		s.setLiteral(certificate, "ssl.certificate.location", "ssl.keystore.", "ssl.certificate.pem")
		s.setLiteral(key, "ssl.key.location", "ssl.key.pem")
	}
}
