package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"
)

// verifier checks a server as Java does. crypto/tls cannot leave out the name, or take it from the common name.
type verifier struct {
	roots                   *x509.CertPool // nil for the system's
	revocations             []*x509.RevocationList
	suites                  []uint16 // nil for all
	anyName, anyCertificate bool
}

func (v verifier) verify(state tls.ConnectionState) error {
	if v.suites != nil && !slices.Contains(v.suites, state.CipherSuite) { // In TLS 1.3 Go offers all that it has.
		return fmt.Errorf("the server chose %s, which is not among ssl.cipher.suites", tls.CipherSuiteName(state.CipherSuite))
	}
	if v.anyCertificate {
		return nil
	}
	leaf := state.PeerCertificates[0]
	chains, err := leaf.Verify(x509.VerifyOptions{Roots: v.roots, Intermediates: pool(state.PeerCertificates[1:])})
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return fmt.Errorf("%w: add %q to ssl.truststore.location or ssl.ca.location", err, leaf.Issuer)
	} else if err != nil {
		return err
	}
	if !v.anyName {
		if err := verifyName(*leaf, state.ServerName); err != nil {
			return err
		}
	}
	if len(v.revocations) == 0 {
		return nil
	}
	return v.checkRevocation(leaf, chains[0][min(1, len(chains[0])-1)])
}

// verifyName takes the common name if there is no other, as in the certificates of many Kafka tutorials.
func verifyName(leaf x509.Certificate, host string) error {
	if len(leaf.DNSNames) == 0 && leaf.Subject.CommonName != "" {
		leaf.DNSNames = []string{leaf.Subject.CommonName}
	}
	return leaf.VerifyHostname(host)
}

// checkRevocation wants a list of the issuer that is in date, as librdkafka does.
func (v verifier) checkRevocation(leaf, issuer *x509.Certificate) error {
	err := fmt.Errorf("ssl.crl.location has no list of %q that is in date", issuer.Subject)
	for _, list := range v.revocations {
		if list.CheckSignatureFrom(issuer) != nil {
			continue
		}
		if slices.ContainsFunc(list.RevokedCertificateEntries, func(e x509.RevocationListEntry) bool { return e.SerialNumber.Cmp(leaf.SerialNumber) == 0 }) {
			return errors.New("ssl.crl.location says that the certificate is revoked")
		}
		if list.NextUpdate.IsZero() || time.Now().Before(list.NextUpdate) {
			err = nil
		}
	}
	return err
}

func (s *settings) revocations() (lists []*x509.RevocationList) {
	location := s.take("ssl.crl.location")
	if location.value == "" {
		return nil
	}
	for _, block := range pemBlocks(s.readFile(location), "CRL") {
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			s.failf("%s: %w", location, err)
		}
		lists = append(lists, list)
	}
	if len(lists) == 0 {
		s.failf("%s: it has no revocation list in PEM", location)
	}
	return lists
}
