package connect

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/connect/keyfile"
)

var pemMarker = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

// pemBlocks returns the blocks whose type ends with kind. A properties file joins
// continued lines, so each marker first gets a line of its own again.
func pemBlocks(text []byte, kind string) (blocks []*pem.Block) {
	for block, rest := pem.Decode(pemMarker.ReplaceAll(text, []byte("\n$1\n"))); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, kind) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// pemCertificates needs at least one. source is where text is from, for errors.
func (s *settings) pemCertificates(source string, text []byte) []*x509.Certificate {
	var encoded [][]byte
	for _, block := range pemBlocks(text, "CERTIFICATE") {
		encoded = append(encoded, block.Bytes)
	}
	return s.certificates(source, encoded)
}

// certificates needs at least one that can be read.
func (s *settings) certificates(source string, encoded [][]byte) []*x509.Certificate {
	all, err := readable(encoded)
	if len(all) == 0 && err != nil {
		s.failf("%s: no certificate can be read: %w", source, err)
	} else if len(all) == 0 {
		s.failf(`%s: no certificate can be read: there is none; in a properties file, each line of one but the last ends with \`, source)
	}
	return all
}

// readable leaves out the certificates that Go cannot read, which bundles of old authorities have.
func readable(encoded [][]byte) (all []*x509.Certificate, lastErr error) {
	for _, der := range encoded {
		if certificate, err := x509.ParseCertificate(der); err != nil {
			lastErr = err
		} else {
			all = append(all, certificate)
		}
	}
	return all, lastErr
}

// pemKey takes the key of the password's setting for errors, since that may not be given.
func (s *settings) pemKey(source string, text []byte, password setting, passwordKey string) crypto.PrivateKey {
	blocks := pemBlocks(text, "PRIVATE KEY")
	if len(blocks) != 1 {
		s.failf("%s: there are %d private keys in PEM, and there must be one", source, len(blocks))
		return nil
	}
	key, err := decodeKey(blocks[0], password)
	if errors.Is(err, keyfile.ErrPassword) {
		s.failf("%s: the key is encrypted: check %s%s", source, passwordKey, passwordHint(password))
	} else if err != nil {
		s.failf("%s: the key cannot be read: %w", source, err)
	}
	return key
}

//nolint:staticcheck // OpenSSL's old encryption is weak, and librdkafka's users have keys in it.
func decodeKey(block *pem.Block, password setting) (crypto.PrivateKey, error) {
	if x509.IsEncryptedPEMBlock(block) {
		der, _ := x509.DecryptPEMBlock(block, []byte(password.value)) // It does not notice every wrong password.
		if key, err := decodeKey(&pem.Block{Type: block.Type, Bytes: der}, setting{}); err == nil {
			return key, nil
		}
		return nil, keyfile.ErrPassword
	}
	switch block.Type {
	case "ENCRYPTED PRIVATE KEY":
		der, err := keyfile.DecryptPKCS8(block.Bytes, readings(password))
		if err != nil {
			return nil, err
		}
		return x509.ParsePKCS8PrivateKey(der)
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	default:
		return x509.ParsePKCS8PrivateKey(block.Bytes)
	}
}

// pair finds the certificate of key among candidates, and then its issuers, in the order that TLS wants.
func pair(key crypto.PrivateKey, candidates []*x509.Certificate) (paired tls.Certificate, _ error) {
	signer, canSign := key.(crypto.Signer)
	next := slices.IndexFunc(candidates, func(c *x509.Certificate) bool {
		public, known := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return canSign && known && public.Equal(signer.Public())
	})
	if next < 0 {
		return paired, errors.New("the key belongs to none of the certificates")
	}
	paired.PrivateKey, paired.Leaf = key, candidates[next]
	for next >= 0 {
		last := candidates[next]
		paired.Certificate = append(paired.Certificate, last.Raw)
		candidates = slices.DeleteFunc(slices.Clone(candidates), last.Equal)
		next = slices.IndexFunc(candidates, func(c *x509.Certificate) bool {
			otherKey := len(last.AuthorityKeyId) > 0 && len(c.SubjectKeyId) > 0 && !bytes.Equal(last.AuthorityKeyId, c.SubjectKeyId)
			return c.Subject.String() == last.Issuer.String() && !otherKey
		})
	}
	return paired, nil
}

// pemIdentity takes a key and its chain, with the names of their settings.
func (s *settings) pemIdentity(keyName string, keyText []byte, chainName string, chainText []byte, password setting) []tls.Certificate {
	key, chain := s.pemKey(keyName, keyText, password, "ssl.key.password"), s.pemCertificates(chainName, chainText)
	if s.err != nil {
		return nil
	}
	paired, err := pair(key, chain)
	if err != nil {
		s.failf("%s: %w", keyName, err)
	}
	return []tls.Certificate{paired}
}
