package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (s *settings) tlsConfig() *tls.Config {
	config := &tls.Config{RootCAs: s.authorities(), Certificates: s.identity()}
	config.MinVersion, config.MaxVersion = s.tlsVersions()
	if len(config.Certificates) > 0 {
		// By default Go sends none unless the broker lists its issuer, and the broker's error then misleads.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &config.Certificates[0], nil }
	}
	// To turn the check of the name off, Java takes an empty value and librdkafka none.
	names := s.take("ssl.endpoint.identification.algorithm")
	anyName := s.choose(names, "https", "none") == "none" || names.name != "" && names.word() == ""
	if s.choose(s.take("enable.ssl.certificate.verification"), "true", "false") == "false" {
		config.InsecureSkipVerify = true
	} else if anyName {
		config.InsecureSkipVerify, config.VerifyConnection = true, verifyChain(config.RootCAs)
	}
	// These choose among Java's implementations of the same thing.
	s.ignore("ssl.keymanager.algorithm", "ssl.trustmanager.algorithm", "ssl.secure.random.implementation")
	return config
}

// verifyChain checks all but the name, which crypto/tls cannot leave out by itself.
func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: pool(state.PeerCertificates[1:])})
		return err
	}
}

func pool(certificates []*x509.Certificate) *x509.CertPool {
	all := x509.NewCertPool()
	for _, certificate := range certificates {
		all.AddCert(certificate)
	}
	return all
}

func (s *settings) tlsVersions() (lowest, highest uint16) {
	lowest, highest = tls.VersionTLS12, tls.VersionTLS13
	if s.choose(s.take("ssl.protocol"), "TLSv1.3", "TLSv1.2", "TLS") == "TLSv1.2" {
		highest = tls.VersionTLS12
	}
	enabled := s.take("ssl.enabled.protocols")
	if enabled.value == "" {
		return lowest, highest
	}
	if !strings.Contains(strings.ToLower(enabled.value), "tlsv1.2") {
		lowest = tls.VersionTLS13
	}
	if !strings.Contains(strings.ToLower(enabled.value), "tlsv1.3") {
		highest = tls.VersionTLS12
	}
	if lowest > highest {
		s.failf("%s leaves neither TLSv1.2 nor TLSv1.3 to connect with", enabled.name)
	}
	return lowest, highest
}

// authorities returns nil for the system's.
func (s *settings) authorities() *x509.CertPool {
	location, password := s.take("ssl.truststore.location"), s.take("ssl.truststore.password")
	s.choose(s.take("ssl.truststore.type"), storeTypes...)
	var trusted []*x509.Certificate
	if location.value != "" {
		trusted = s.trustStore(location, password)
	}
	trusted = append(trusted, s.pemAuthorities(s.take("ssl.ca.location"), s.take("ssl.truststore.certificates", "ssl.ca.pem"))...)
	if len(trusted) == 0 {
		return nil
	}
	return pool(trusted)
}

// pemAuthorities reads a file or directory, and text. The location probe is librdkafka's name for the system's.
func (s *settings) pemAuthorities(location, text setting) (trusted []*x509.Certificate) {
	if text.value != "" {
		trusted = s.pemCertificates(text.name, []byte(text.value))
	}
	if location.value == "" || location.word() == "probe" {
		return trusted
	}
	entries, err := os.ReadDir(location.word())
	if err != nil {
		return append(trusted, s.pemCertificates(location.String(), s.readFile(location))...)
	}
	var all []byte
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(location.word(), entry.Name())) // It may hold other things too.
		all = slices.Concat(all, content, []byte("\n"))
	}
	return append(trusted, s.pemCertificates(location.String(), all)...)
}

// identity returns the certificate for mutual TLS, if there is one.
func (s *settings) identity() []tls.Certificate {
	store, storePassword, keyPassword := s.take("ssl.keystore.location"), s.take("ssl.keystore.password"), s.take("ssl.key.password")
	s.choose(s.take("ssl.keystore.type"), storeTypes...)
	chainName, chain := s.textOrFile(s.take("ssl.keystore.certificate.chain", "ssl.certificate.pem"), s.take("ssl.certificate.location"))
	keyName, key := s.textOrFile(s.take("ssl.keystore.key", "ssl.key.pem"), s.take("ssl.key.location"))
	switch {
	case store.value != "" && chainName+keyName != "":
		s.failf("%s and %s both give the client's certificate: keep one", store.name, cmp.Or(chainName, keyName))
	case store.value != "":
		return s.keyStore(store, storePassword, keyPassword)
	case chainName != "" && keyName != "":
		return s.pair(keyName, s.pemKey(keyName, key, keyPassword), s.pemCertificates(chainName, chain))
	case chainName != "":
		s.failf("%s needs its key: set ssl.keystore.key or ssl.key.location", chainName)
	case keyName != "":
		s.failf("%s needs its certificate: set ssl.keystore.certificate.chain or ssl.certificate.location", keyName)
	}
	return nil
}

// textOrFile returns the content of whichever is given, and that setting's name.
func (s *settings) textOrFile(text, location setting) (name string, content []byte) {
	switch {
	case text.value != "" && location.value != "":
		s.failf("%s and %s give the same thing: keep one", text.name, location.name)
	case text.value != "":
		return text.name, []byte(text.value)
	case location.value != "":
		return location.name, s.readFile(location)
	}
	return "", nil
}
