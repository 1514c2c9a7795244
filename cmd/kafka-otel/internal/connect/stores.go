package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"

	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/connect/keyfile"
)

// storeLocation takes the location and type of ssl.truststore or ssl.keystore. The content decides among
// the types, as it does in Java: keytool writes PKCS12 to a file named .jks, and the default type is JKS.
func (s *settings) storeLocation(store string) setting {
	location, kind := s.take(store+".location"), s.take(store+".type")
	if location.value != "" {
		s.choose(kind, "JKS", "PKCS12", "JCEKS", "PEM")
	}
	return location
}

// trustStore takes the key of the password's setting for errors, since that may not be given.
func (s *settings) trustStore(location, password setting, passwordKey string) []*x509.Certificate {
	content := s.readFile(location)
	if pemMarker.Match(content) {
		return s.pemCertificates(location.String(), content)
	}
	store := s.openStore(location, content, password, passwordKey)
	if len(store.Certificates) == 0 {
		s.failf("%s: the store has no certificate", location)
	}
	return s.certificates(location.String(), store.Certificates)
}

// keyStore returns each key that can be used. As in Java, a store with no key is no error.
func (s *settings) keyStore(location, storePassword, keyPassword setting) (all []tls.Certificate) {
	content := s.readFile(location)
	if pemMarker.Match(content) {
		return s.pemIdentity(location.String(), content, location.String(), content, keyPassword)
	}
	store := s.openStore(location, content, cmp.Or(storePassword, keyPassword), "ssl.keystore.password")
	var failure error
	for _, key := range store.Keys {
		if paired, err := openKey(key, store, readings(keyPassword, storePassword)); err != nil {
			failure = err
		} else {
			all = append(all, paired)
		}
	}
	if len(all) == 0 && errors.Is(failure, keyfile.ErrPassword) {
		s.failf("%s: ssl.key.password does not open its key%s", location, passwordHint(keyPassword))
	} else if len(all) == 0 && failure != nil {
		s.failf("%s: its key cannot be used: %w", location, failure)
	}
	return all
}

func openKey(key keyfile.Key, store keyfile.Store, passwords []string) (tls.Certificate, error) {
	der, err := key.Decrypt(passwords)
	if err != nil {
		return tls.Certificate{}, err
	}
	private, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		return tls.Certificate{}, err
	}
	candidates, _ := readable(slices.Concat(key.Chain, store.Certificates)) // pair fails without the one that matters.
	return pair(private, candidates)
}

func (s *settings) openStore(location setting, content []byte, password setting, passwordKey string) keyfile.Store {
	store, err := keyfile.Open(content, readings(password))
	switch {
	case errors.Is(err, keyfile.ErrPassword):
		s.failf("%s: %s does not open it%s", location, passwordKey, passwordHint(password))
	case errors.Is(err, keyfile.ErrFormat):
		s.failf("%s: it is neither JKS nor PEM nor PKCS12", location)
	case err != nil:
		s.failf("%s: %w", location, err)
	}
	return store
}

// passwordHint ends the error about a wrong password, where the cause can be seen.
func passwordHint(password setting) string {
	switch {
	case password.value == "":
		return ", since none is given"
	case password.word() != password.value:
		return ", and its quotes are part of it, as in Java"
	}
	return ""
}
