package connect

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// connector reads the settings once, and makes a new connection at each call.
func connector(t *testing.T, broker, file string) func() error {
	opts := testkit.Must(Options(save(t, file), nil, broker))(t)
	return func() error {
		client := testkit.Must(kgo.NewClient(opts...))(t)
		defer client.Close()
		return client.Ping(t.Context())
	}
}

// startRenewedBroker shows the certificate of a party, and takes only that one from a client. become replaces the party.
func startRenewedBroker(t *testing.T, first party) (address string, become func(party)) {
	var current atomic.Pointer[tls.Config]
	become = func(p party) {
		current.Store(&tls.Config{Certificates: p.Server.Certificates, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: p.Client.RootCAs})
	}
	become(first)
	return startBroker(t, kfake.TLS(&tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil }})), become
}

func write(t *testing.T, path, content string) {
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestFilesThatAreRenewedInPlace(t *testing.T) {
	old, renewed := newParty(t), newParty(t)
	broker, become := startRenewedBroker(t, old)
	trust, certificate, key := old.jks(t, ""), save(t, old.leafText), save(t, old.keyPEM)
	connect := connector(t, broker, "security.protocol=SSL\nssl.truststore.location="+trust+"\nssl.certificate.location="+certificate+"\nssl.key.location="+key)
	newTrust := string(testkit.Must(os.ReadFile(renewed.jks(t, "")))(t))
	reported := testkit.ExpectErrors(t, "its earlier content stays in use")
	for i, step := range []struct{ path, content, cause string }{
		{certificate, "", "no certificate can be read"},
		{certificate, renewed.leafText, "the key belongs to none of the certificates"},
		{key, renewed.keyPEM[:100], "0 private keys"},
		{trust, newTrust[:200], "0 private keys"},
		{key, renewed.keyPEM, "it is cut short or damaged"},
	} {
		write(t, step.path, step.content)
		require.NoError(t, connect())
		require.NoError(t, connect())
		require.Len(t, reported.Containing(), i+1)
		assert.Contains(t, reported.Containing()[i], step.cause)
	}
	require.NoError(t, os.Remove(trust))
	require.NoError(t, connect())

	become(renewed)
	require.Error(t, connect())
	write(t, trust, newTrust)
	assert.NoError(t, connect())
}

// Kubernetes writes a secret to a new directory, and turns the link ..data to it.
func TestASecretThatKubernetesRenews(t *testing.T) {
	mount := filepath.ToSlash(t.TempDir())
	publish := func(p party, password string) {
		version := t.TempDir()
		require.NoError(t, os.Rename(p.jks(t, password), version+"/store"))
		write(t, version+"/secrets", "key="+password)
		require.NoError(t, os.Symlink(version, mount+"/..data_tmp"))
		require.NoError(t, os.Rename(mount+"/..data_tmp", mount+"/..data"))
	}
	for _, name := range []string{"store", "secrets"} {
		require.NoError(t, os.Symlink("..data/"+name, mount+"/"+name))
	}
	old, renewed := newParty(t), newParty(t)
	broker, become := startRenewedBroker(t, old)
	publish(old, "first")
	connect := connector(t, broker, fmt.Sprintf(`security.protocol=SSL
ssl.truststore.location=%[1]s/store
ssl.keystore.location=%[1]s/store
ssl.keystore.password=hunter2
ssl.key.password=${file:%[1]s/secrets:key}`, mount))
	require.NoError(t, connect())
	publish(renewed, "second")
	become(renewed)
	assert.NoError(t, connect())
}

func TestAJAASFileThatIsRenewed(t *testing.T) {
	jaas := save(t, fmt.Sprintf(jaasFile, "old"))
	connect := connector(t, startBroker(t, kfake.EnableSASL(), kfake.Superuser(mechanismPlain, "app", secret)), plainLogin+loginFileKey+"="+jaas)
	require.Error(t, connect())
	write(t, jaas, fmt.Sprintf(jaasFile, secret))
	assert.NoError(t, connect())
}
