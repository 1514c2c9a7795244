package connect

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// storeTypes are those that can be read. The content decides among them, as it
// does in Java: keytool writes PKCS12 to a file named .jks, and the default type is JKS.
var storeTypes = []string{"JKS", "PKCS12", "PEM"}

func isJKS(content []byte) bool { return bytes.HasPrefix(content, []byte{0xFE, 0xED, 0xFE, 0xED}) }

func (s *settings) trustStore(location, password setting) []*x509.Certificate {
	content := s.readFile(location)
	switch {
	case isJKS(content):
		store := s.openJKS(location, content, password.value, "ssl.truststore.password")
		var encoded [][]byte
		for _, alias := range store.Aliases() {
			if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
				encoded = append(encoded, entry.Certificate.Content)
			} else if chain, _ := store.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 {
				encoded = append(encoded, chain[0].Content)
			}
		}
		return s.certificates(location.String(), encoded)
	case pemMarker.Match(content):
		return s.pemCertificates(location.String(), content)
	}
	// One file often serves as both stores.
	if _, own, others, err := pkcs12.DecodeChain(content, password.value); err == nil {
		return append(others, own)
	}
	trusted, err := pkcs12.DecodeTrustStore(content, password.value)
	if s.checkPKCS12(location, err, "ssl.truststore.password"); len(trusted) == 0 {
		s.failf("%s: the store is empty", location)
	}
	return trusted
}

func (s *settings) keyStore(location, storePassword, keyPassword setting) []tls.Certificate {
	content, source := s.readFile(location), location.String()
	switch {
	case isJKS(content):
		return s.jksIdentity(source, s.openJKS(location, content, storePassword.value, "ssl.keystore.password"), cmp.Or(keyPassword.value, storePassword.value))
	case pemMarker.Match(content):
		return s.pair(source, s.pemKey(source, content, keyPassword), s.pemCertificates(source, content))
	}
	key, own, others, err := pkcs12.DecodeChain(content, cmp.Or(storePassword.value, keyPassword.value))
	if s.checkPKCS12(location, err, "ssl.keystore.password"); err != nil {
		return nil
	}
	return s.pair(source, key, append([]*x509.Certificate{own}, others...))
}

func (s *settings) checkPKCS12(location setting, err error, passwordKey string) {
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		s.failf("%s: %s does not open it", location, passwordKey)
	} else if err != nil {
		s.failf("%s: it is neither JKS nor PEM, and cannot be read as PKCS12: %w", location, err)
	}
}

func (s *settings) openJKS(location setting, content []byte, password, passwordKey string) keystore.KeyStore {
	store := keystore.New(keystore.WithOrderedAliases())
	err := store.Load(bytes.NewReader(content), []byte(password))
	// The password only proves the file whole, which is checked last. Without one, Java skips the check too.
	unproven := err != nil && strings.Contains(err.Error(), "invalid digest")
	if unproven && password != "" {
		s.failf("%s: %s does not open it", location, passwordKey)
	} else if err != nil && !unproven {
		s.failf("%s: it cannot be read as JKS: %w", location, err)
	}
	return store
}

func (s *settings) jksIdentity(source string, store keystore.KeyStore, password string) []tls.Certificate {
	var aliases []string
	for _, alias := range store.Aliases() {
		if store.IsPrivateKeyEntry(alias) {
			aliases = append(aliases, alias)
		}
	}
	if len(aliases) != 1 {
		s.failf("%s: it has %d private keys, and must have one", source, len(aliases))
		return nil
	}
	entry, err := store.GetPrivateKeyEntry(aliases[0], []byte(password))
	if err != nil {
		s.failf("%s: ssl.key.password does not open its key", source)
		return nil
	}
	key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	if err != nil {
		s.failf("%s: %w", source, err)
	}
	var encoded [][]byte
	for _, certificate := range entry.CertificateChain {
		encoded = append(encoded, certificate.Content)
	}
	return s.pair(source, key, s.certificates(source, encoded))
}
