package connect

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"math/big"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func (p party) signer() crypto.Signer { return p.Server.Certificates[0].PrivateKey.(crypto.Signer) }

// changed returns the party's certificate after a change, in DER.
func (p party) changed(t *testing.T, change func(*x509.Certificate)) []byte {
	template := *p.leaf
	change(&template)
	return testkit.Must(x509.CreateCertificate(rand.Reader, &template, &template, p.signer().Public(), p.signer()))(t)
}

// expired returns a key store in PEM.
func (p party) expired(t *testing.T) string {
	return p.keyPEM + pemText("CERTIFICATE", p.changed(t, func(c *x509.Certificate) {
		c.NotBefore, c.NotAfter = time.Unix(0, 0), time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	}))
}

func TestTheCommonNameCountsOnlyWithoutOtherNames(t *testing.T) {
	for _, c := range []struct {
		common      string
		names       []string
		host, cause string
	}{
		{common: "kafka-1", host: "KAFKA-1"},
		{common: "*.example.com", host: "kafka-1.example.com"},
		{common: "kafka-1", host: "kafka-2", cause: "valid for kafka-1, not kafka-2"},
		{common: "kafka-1", names: []string{"another"}, host: "kafka-1", cause: "valid for another, not kafka-1"},
		{common: "kafka-1", host: "", cause: "valid for"},
	} {
		der := newParty(t).changed(t, func(leaf *x509.Certificate) {
			leaf.RawSubject, leaf.Subject, leaf.DNSNames, leaf.IPAddresses = nil, pkix.Name{CommonName: c.common}, c.names, nil
		})
		outcome(t, verifyName(*testkit.Must(x509.ParseCertificate(der))(t), c.host), c.cause, c.host)
	}
}

func TestTheCanonicalNameOfASeed(t *testing.T) {
	own := newParty(t)
	der := own.changed(t, func(c *x509.Certificate) {
		c.IPAddresses, c.DNSNames = nil, nil
		for _, name := range testkit.Must(net.DefaultResolver.LookupAddr(t.Context(), "127.0.0.1"))(t) {
			c.DNSNames = append(c.DNSNames, strings.TrimSuffix(name, "."))
		}
	})
	broker := startBroker(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: own.signer()}}}))
	file := "security.protocol=SSL\nssl.ca.location=" + save(t, pemText("CERTIFICATE", der)) + "\nclient.dns.lookup="
	for lookup, cause := range map[string]string{"use_all_dns_ips": "127.0.0.1", "resolve_canonical_bootstrap_servers_only": ""} {
		outcome(t, ping(t, broker, file+lookup), cause, lookup)
	}
}

func TestCipherSuites(t *testing.T) {
	own := newParty(t)
	own.Server.CipherSuites = []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384}
	broker := startBroker(t, kfake.TLS(own.Server))
	for suites, cause := range map[string]string{
		"TLS_DHE_RSA_WITH_AES_256_GCM_SHA384, TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384": "",
		"TLS_AES_128_GCM_SHA256,TLS_CHACHA20_POLY1305_SHA256":                          "",
		"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256":                                      "check ssl.enabled.protocols and ssl.cipher.suites",
		"TLS_AES_256_GCM_SHA384":                                                       "which is not among ssl.cipher.suites",
	} {
		outcome(t, ping(t, broker, "security.protocol=SSL\nssl.ca.location="+own.File+"\nssl.cipher.suites="+suites), cause, suites)
	}
}

func TestRevocationLists(t *testing.T) {
	own, other := newParty(t), newParty(t)
	list := func(issuer party, serial int64, life time.Duration) string {
		signing := *issuer.leaf
		signing.KeyUsage = x509.KeyUsageCRLSign
		return save(t, pemText("X509 CRL", testkit.Must(x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
			Number: big.NewInt(1), ThisUpdate: time.Now().Add(-2 * time.Hour), NextUpdate: time.Now().Add(life),
			RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: big.NewInt(serial), RevocationTime: time.Now()}},
		}, &signing, issuer.signer()))(t)))
	}
	der := own.changed(t, func(c *x509.Certificate) { c.KeyUsage |= x509.KeyUsageCRLSign })
	broker := startBroker(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: own.signer()}}}))
	file := "security.protocol=SSL\nssl.ca.location=" + save(t, pemText("CERTIFICATE", der)) + "\nssl.crl.location="
	require.NoError(t, ping(t, broker, file+list(own, 2, time.Hour)))
	for location, cause := range map[string]string{
		list(own, 1, time.Hour): "is revoked", list(own, 2, -time.Hour): "that is in date", list(other, 2, time.Hour): "has no list of", own.File: "no revocation list",
	} {
		assert.ErrorContains(t, ping(t, broker, file+location), cause)
	}
}
