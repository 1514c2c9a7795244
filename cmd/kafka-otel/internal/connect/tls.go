package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
	"time"
)

// tlsConfig returns settings that [forHost] completes.
func (s *settings) tlsConfig() *tls.Config {
	s.chooseClass("ssl.engine.factory.class", "DefaultSslEngineFactory", "CommonNameLoggingSslEngineFactory")
	config := &tls.Config{Certificates: s.identity()}
	config.MinVersion, config.MaxVersion = s.tlsVersions()
	v := verifier{roots: s.authorities(), revocations: s.revocations(), suites: s.cipherSuites(config)}
	// To turn the check of the name off, Java takes an empty value and librdkafka none.
	names := s.take("ssl.endpoint.identification.algorithm")
	v.anyName = s.choose(names, "https", "none", "ldaps") == "none" || names.name != "" && names.word() == ""
	v.anyCertificate = s.choose(s.take("enable.ssl.certificate.verification"), "true", "false") == "false"
	config.InsecureSkipVerify, config.VerifyConnection = true, v.verify // It takes the place of Go's check.
	config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return chooseCertificate(config.Certificates, request), nil
	}
	return config
}

// forHost returns the settings for one server.
func forHost(config *tls.Config, host string) *tls.Config {
	own := config.Clone()
	own.ServerName = host
	own.VerifyConnection = func(state tls.ConnectionState) error {
		state.ServerName = cmp.Or(state.ServerName, host) // It is empty for an IP address.
		return config.VerifyConnection(state)
	}
	return own
}

// chooseCertificate prefers one whose issuer the broker lists, and then one that has not expired.
// Go by itself would send none of another issuer, and the broker's error would then mislead.
func chooseCertificate(all []tls.Certificate, request *tls.CertificateRequestInfo) *tls.Certificate {
	best, bestScore := new(tls.Certificate), -1
	for i := range all {
		score := 0
		if request.SupportsCertificate(&all[i]) == nil {
			score += 2
		}
		if time.Now().Before(all[i].Leaf.NotAfter) {
			score++
		}
		if score > bestScore {
			best, bestScore = &all[i], score
		}
	}
	return best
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
	// With an older name here Java still speaks what ssl.enabled.protocols has.
	newest := s.choose(s.take("ssl.protocol"), "TLSv1.3", "TLSv1.2", "TLS", "TLSv1.1", "TLSv1", "SSL", "SSLv3")
	enabled := s.take("ssl.enabled.protocols")
	has := func(version string) bool {
		return enabled.value == "" || strings.Contains(strings.ToLower(enabled.value), version)
	}
	if !has("tlsv1.2") {
		lowest = tls.VersionTLS13
	}
	if !has("tlsv1.3") || newest == "TLSv1.2" && has("tlsv1.2") {
		highest = tls.VersionTLS12
	}
	if lowest > highest {
		s.failf("%s leaves neither TLSv1.2 nor TLSv1.3 to connect with", enabled.name)
	}
	return lowest, highest
}

// cipherSuites narrows config to the suites that are named, and returns them. It is nil for all.
func (s *settings) cipherSuites(config *tls.Config) []uint16 {
	given := s.take("ssl.cipher.suites")
	names := strings.FieldsFunc(strings.ToUpper(given.word()), func(r rune) bool { return strings.ContainsRune(", :", r) })
	if len(names) == 0 {
		return nil
	}
	var versions []uint16
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		version := slices.Max(suite.SupportedVersions)
		if slices.Contains(names, suite.Name) && version >= config.MinVersion && version <= config.MaxVersion {
			config.CipherSuites, versions = append(config.CipherSuites, suite.ID), append(versions, version)
		}
	}
	if len(versions) == 0 {
		s.failf("%s has no suite that Go has for the enabled versions of TLS: name them as Java does, such as TLS_AES_256_GCM_SHA384", given.name)
		return nil
	}
	config.MinVersion, config.MaxVersion = slices.Min(versions), slices.Max(versions)
	return config.CipherSuites
}

// authorities returns nil for the system's.
func (s *settings) authorities() *x509.CertPool {
	var trusted []*x509.Certificate
	location, password := s.storeLocation("ssl.truststore"), s.take("ssl.truststore.password")
	if location.value != "" {
		trusted = s.trustStore(location, password, "ssl.truststore.password")
	}
	if text := s.take("ssl.truststore.certificates", "ssl.ca.pem"); text.value != "" {
		trusted = append(trusted, s.pemCertificates(text.name, []byte(text.value))...)
	}
	// The location probe is librdkafka's name for the system's.
	pemLocation := s.take("ssl.ca.location")
	if pemLocation.value != "" && pemLocation.word() != "probe" {
		trusted = append(trusted, s.pemCertificates(pemLocation.String(), s.readFile(pemLocation))...)
	}
	// Java passes over this one if it is missing. One that was there before is being renewed.
	javas := s.systemProperty("javax.net.ssl.trustStore")
	if _, wasThere := s.files[javas.value]; len(trusted) == 0 && pemLocation.value == "" && (wasThere || exists(javas.value)) {
		const passwordKey = "javax.net.ssl.trustStorePassword"
		trusted = s.trustStore(javas, s.systemProperty(passwordKey), "-D"+passwordKey)
	}
	if len(trusted) == 0 {
		return nil
	}
	return pool(trusted)
}

// identity returns the certificates for mutual TLS, if there are any. Java's settings win over librdkafka's, for a file that serves both.
func (s *settings) identity() []tls.Certificate {
	store, storePassword, keyPassword := s.storeLocation("ssl.keystore"), s.take("ssl.keystore.password"), s.take("ssl.key.password")
	chainText, chainFile := s.take("ssl.keystore.certificate.chain", "ssl.certificate.pem"), s.take("ssl.certificate.location")
	keyText, keyFile := s.take("ssl.keystore.key", "ssl.key.pem"), s.take("ssl.key.location")
	if store.value != "" {
		s.prefer(store, chainText, chainFile, keyText, keyFile)
		return s.keyStore(store, storePassword, keyPassword)
	}
	chainName, chain := s.textOrFile(chainText, chainFile)
	keyName, key := s.textOrFile(keyText, keyFile)
	switch {
	case chainName != "" && keyName != "":
		return s.pemIdentity(keyName, key, chainName, chain, keyPassword)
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
	case text.value != "":
		s.prefer(text, location)
		return text.name, []byte(text.value)
	case location.value != "":
		return location.name, s.readFile(location)
	}
	return "", nil
}
