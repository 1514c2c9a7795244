package connect

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"regexp"
	"slices"
	"strings"

	"github.com/youmark/pkcs8"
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

// certificates leaves out those that Go cannot read, which bundles of old authorities have.
func (s *settings) certificates(source string, encoded [][]byte) (all []*x509.Certificate) {
	cause := `there is none; in a properties file, each line of one but the last ends with \`
	for _, der := range encoded {
		if certificate, err := x509.ParseCertificate(der); err != nil {
			cause = err.Error()
		} else {
			all = append(all, certificate)
		}
	}
	if len(all) == 0 {
		s.failf("%s: no certificate can be read: %s", source, cause)
	}
	return all
}

func (s *settings) pemKey(source string, text []byte, password setting) crypto.PrivateKey {
	blocks := pemBlocks(text, "PRIVATE KEY")
	if len(blocks) != 1 {
		s.failf("%s: there are %d private keys in PEM, and there must be one", source, len(blocks))
		return nil
	}
	key, err := decodeKey(blocks[0], []byte(password.value))
	if err != nil {
		s.failf("%s: the key cannot be read; if it is encrypted, check ssl.key.password: %w", source, err)
	}
	return key
}

//nolint:staticcheck // OpenSSL's old encryption is weak, and librdkafka's users have keys in it.
func decodeKey(block *pem.Block, password []byte) (_ crypto.PrivateKey, err error) {
	der := block.Bytes
	if x509.IsEncryptedPEMBlock(block) {
		if der, err = x509.DecryptPEMBlock(block, password); err != nil {
			return nil, err
		}
	}
	switch block.Type {
	case "ENCRYPTED PRIVATE KEY":
		if len(password) == 0 {
			return nil, x509.IncorrectPasswordError
		}
		return pkcs8.ParsePKCS8PrivateKey(der, password)
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(der)
	default:
		return x509.ParsePKCS8PrivateKey(der)
	}
}

// pair puts the certificate of key first, as TLS wants it and stores need not have it.
func (s *settings) pair(source string, key crypto.PrivateKey, chain []*x509.Certificate) []tls.Certificate {
	signer, canSign := key.(crypto.Signer)
	own := slices.IndexFunc(chain, func(c *x509.Certificate) bool {
		public, known := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return s.err == nil && canSign && known && public.Equal(signer.Public())
	})
	if own < 0 {
		s.failf("%s: the key belongs to none of the certificates", source)
		return nil
	}
	paired := tls.Certificate{PrivateKey: key, Certificate: [][]byte{chain[own].Raw}}
	for _, other := range chain {
		if !slices.ContainsFunc(paired.Certificate, func(der []byte) bool { return slices.Equal(der, other.Raw) }) {
			paired.Certificate = append(paired.Certificate, other.Raw)
		}
	}
	return []tls.Certificate{paired}
}
