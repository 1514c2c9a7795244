package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// mutualTLS is a broker that shows one certificate, and takes only that one from a client.
type mutualTLS struct {
	mu          sync.Mutex
	certificate testkit.Certificate
	open        []net.Conn
}

func (m *mutualTLS) config(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open = append(m.open, hello.Conn)
	return &tls.Config{Certificates: m.certificate.Server.Certificates, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: m.certificate.Client.RootCAs}, nil
}

// renew drops the connections too, as a restart does.
func (m *mutualTLS) renew(t *testing.T) testkit.Certificate {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, conn := range m.open {
		_ = conn.Close() // Some are closed already.
	}
	m.certificate, m.open = testkit.NewCertificate(t), nil
	return m.certificate
}

func TestWatchOutlivesItsCertificate(t *testing.T) {
	t.Parallel()
	broker, dir := new(mutualTLS), filepath.ToSlash(t.TempDir())
	cluster := testkit.Must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"), kfake.TLS(&tls.Config{GetConfigForClient: broker.config})))(t)
	defer cluster.Close()
	trust := func(c testkit.Certificate) []byte {
		text := testkit.Must(os.ReadFile(c.File))(t)
		require.NoError(t, os.WriteFile(dir+"/ca.pem", text, 0o600))
		return text
	}
	hold := func(c testkit.Certificate) {
		key := testkit.Must(x509.MarshalPKCS8PrivateKey(c.Server.Certificates[0].PrivateKey))(t)
		require.NoError(t, os.WriteFile(dir+"/own.pem", append(trust(c), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	}
	// addRecord leaves the group one more record behind.
	addRecord := func(c testkit.Certificate) {
		config := &tls.Config{RootCAs: c.Client.RootCAs, Certificates: c.Server.Certificates}
		client := testkit.Must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DialTLSConfig(config)))(t)
		defer client.Close()
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr())
		require.NoError(t, kadm.NewClient(client).CommitAllOffsets(t.Context(), "app", kadm.OffsetsList{{Topic: "orders", LeaderEpoch: -1}}.Offsets()))
	}
	const lag = `group_lag{client_id="kafka-otel",group_id="app",partition="0",topic="orders"} `

	old := broker.renew(t)
	hold(old)
	addRecord(old)
	require.NoError(t, os.WriteFile(dir+"/client.properties",
		fmt.Appendf(nil, "security.protocol=SSL\nssl.truststore.location=%s/ca.pem\nssl.keystore.location=%[1]s/own.pem", dir), 0o600))
	w := testkit.StartWatch(t, command(t, "watch", "-brokers", cluster.ListenAddrs()[0], "-config", dir+"/client.properties", "-interval", "100ms"))
	awaitLines(t, w, lag+"1")

	// The new key comes late, after the broker has begun to refuse the old one.
	renewed := broker.renew(t)
	trust(renewed)
	addRecord(renewed)
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, w.Log.String(), "the broker refuses the client's certificate")
	})
	assert.NotContains(t, w.Log.String(), "the login failed", "which would make it wait")
	hold(renewed)
	awaitLines(t, w, lag+"2")
	terminate(t, w)
}
