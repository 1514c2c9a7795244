package connect

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// party is a certificate and its key, in the forms that settings take.
type party struct {
	testkit.Certificate
	leaf             *x509.Certificate
	key              []byte // PKCS8
	leafText, keyPEM string
}

func pemText(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func newParty(t *testing.T) party {
	p := party{Certificate: testkit.NewCertificate(t)}
	pair := p.Server.Certificates[0]
	p.leaf, p.key = testkit.Must(x509.ParseCertificate(pair.Certificate[0]))(t), testkit.Must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))(t)
	p.leafText, p.keyPEM, p.File = pemText("CERTIFICATE", p.leaf.Raw), pemText("PRIVATE KEY", p.key), filepath.ToSlash(p.File)
	return p
}

// jks has the key too, unless keyPassword is empty.
func (p party) jks(t *testing.T, keyPassword string) string {
	store, certificate := keystore.New(), keystore.Certificate{Type: "X509", Content: p.leaf.Raw}
	require.NoError(t, store.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: certificate}))
	if keyPassword != "" {
		entry := keystore.PrivateKeyEntry{PrivateKey: p.key, CertificateChain: []keystore.Certificate{certificate}}
		require.NoError(t, store.SetPrivateKeyEntry("own", entry, []byte(keyPassword)))
	}
	var content bytes.Buffer
	require.NoError(t, store.Store(&content, []byte(secret)))
	return save(t, content.Bytes())
}

// continued is text as a value of several lines.
func continued(text string) string {
	return strings.ReplaceAll(strings.TrimSpace(text), "\n", " \\\n  ")
}

func startBroker(t *testing.T, opts ...kfake.Opt) (address string) {
	cluster := testkit.Must(kfake.NewCluster(append(opts, kfake.NumBrokers(1))...))(t)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

// outcome expects success if cause is empty.
func outcome(t *testing.T, err error, cause, file string) {
	t.Helper()
	if cause == "" {
		assert.NoError(t, err, file)
	} else {
		assert.ErrorContains(t, err, cause, file)
	}
}

func TestWhomToTrust(t *testing.T) {
	own, other := newParty(t), newParty(t)
	broker := startBroker(t, kfake.TLS(own.Server))
	jks := "ssl.truststore.location=" + own.jks(t, "")
	p12 := "ssl.truststore.location=" + save(t, testkit.Must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{own.leaf}, secret))(t))
	for file, cause := range map[string]string{
		"ssl.truststore.type=PEM\nssl.truststore.location=" + own.File:          "",
		"ssl.truststore.certificates=" + continued(other.leafText+own.leafText): "",
		"ssl.ca.pem=" + strings.ReplaceAll(own.leafText, "\n", `\n`):            "",
		"ssl.ca.location=" + filepath.ToSlash(filepath.Dir(own.File)):           "",
		"enable.ssl.certificate.verification=false":                             "",
		"ssl.protocol=TLSv1.2\n" + jks:                                          "",
		"ssl.truststore.password=" + secret + "\n" + jks:                        "",
		"ssl.truststore.password=" + secret + "\n" + p12:                        "",

		"ssl.truststore.password=not " + secret + "\n" + jks: "ssl.truststore.password does not open it",
		"ssl.truststore.password=not " + secret + "\n" + p12: "ssl.truststore.password does not open it",
		`ssl.truststore.password="hunter2"` + "\n" + p12:     "its quotes are part of it",
		p12: "does not open it, since none is given",
		"ssl.truststore.location=" + save(t, "text"): "neither JKS nor PEM",
		"ssl.ca.pem=" + own.leafText:                 `each line of one but the last ends with \`,
		"ssl.ca.location=" + other.File:              "unknown authority",
		"":                                           "unknown authority",
	} {
		outcome(t, ping(t, broker, "security.protocol=SSL\n"+file), cause, file)
	}
}

func TestWithoutTheNameTheAuthorityIsStillChecked(t *testing.T) {
	own, other := newParty(t), newParty(t)
	broker := startBroker(t, kfake.TLS(own.Server))
	const algorithm = "\nssl.endpoint.identification.algorithm="
	for file, cause := range map[string]string{
		own.File: "not another-name", own.File + algorithm + "https": "not another-name",
		own.File + algorithm: "", own.File + algorithm + "none": "", other.File + algorithm: "unknown authority",
	} {
		config := testkit.Must(load(save(t, "ssl.ca.location="+file), nil))(t).tlsConfig()
		config.ServerName = "another-name"
		conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", broker)
		if outcome(t, err, cause, file); err == nil {
			require.NoError(t, conn.Close())
		}
	}
}

func TestMutualTLS(t *testing.T) {
	server, own, other := newParty(t), newParty(t), newParty(t)
	// In TLS 1.2 a refusal is part of the handshake, so its words are always the same.
	server.Server.ClientAuth, server.Server.ClientCAs, server.Server.MaxVersion = tls.RequireAndVerifyClientCert, own.Client.RootCAs, tls.VersionTLS12
	broker, key := startBroker(t, kfake.TLS(server.Server)), own.Server.Certificates[0].PrivateKey
	const store, password = "ssl.keystore.location=", "\nssl.keystore.password=" + secret
	jks, p12 := store+own.jks(t, "another")+password, store+save(t, testkit.Must(pkcs12.Modern.Encode(key, own.leaf, nil, secret))(t))
	files := "ssl.certificate.location=" + own.File + "\nssl.key.location="
	encrypted := files + save(t, pemText("ENCRYPTED PRIVATE KEY", testkit.Must(pkcs8.MarshalPrivateKey(key, []byte(secret), nil))(t)))
	for file, cause := range map[string]string{
		store + save(t, own.keyPEM+other.leafText+own.leafText): "",
		store + own.jks(t, secret) + password:                   "",
		jks + "\nssl.key.password=another":                      "",
		p12 + password:                                          "",
		files + save(t, own.keyPEM):                             "",
		encrypted + "\nssl.key.password=" + secret:              "",
		"ssl.keystore.key=" + continued(own.keyPEM) + "\nssl.keystore.certificate.chain=" + continued(own.leafText): "",

		jks:                               "ssl.key.password does not open its key",
		p12:                               "ssl.keystore.password does not open it",
		encrypted:                         "check ssl.key.password",
		store + own.jks(t, "") + password: "the settings give none",
		files + save(t, other.keyPEM):     "belongs to none of the certificates",
		"":                                "tls: handshake failure",
	} {
		outcome(t, ping(t, broker, "security.protocol=SSL\nssl.ca.location="+server.File+"\n"+file), cause, file)
	}
}
