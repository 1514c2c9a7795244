//go:build integration

package integration

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// fortyRefreshes has room for a first try, and for the second a second later.
var fortyRefreshes = suite.Intervals(40)

// guardedKafka has an authorizer, and a listener with TLS and SASL. The plain listener is the administrator's.
type guardedKafka struct {
	*kafka
	address     string
	certificate testkit.Certificate
}

func startGuarded(t *testing.T) guardedKafka {
	g := guardedKafka{address: testkit.Must(freeAddresses(1))(t)[0], certificate: testkit.NewCertificate(t)}
	pair, keyStore := g.certificate.Server.Certificates[0], filepath.Join(t.TempDir(), "broker.pem")
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))(t)})
	require.NoError(t, os.WriteFile(keyStore, append(key, testkit.Must(os.ReadFile(g.certificate.File))(t)...), 0o600))
	g.kafka = testkit.Must(startKafka(1, func(broker, controller string) string {
		return fmt.Sprintf(`listeners=PLAINTEXT://%s,SECURE://%s,CONTROLLER://%s
advertised.listeners=PLAINTEXT://%[1]s,SECURE://%[2]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT
sasl.enabled.mechanisms=SCRAM-SHA-256,OAUTHBEARER
listener.name.secure.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
ssl.keystore.type=PEM
ssl.keystore.location=%[4]s
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
`, broker, g.address, controller, filepath.ToSlash(keyStore))
	}))(t)
	t.Cleanup(g.stop)
	return g
}

func setPassword(s *suite.Scene, user, password string) {
	altered := testkit.Must(s.Admin.AlterUserSCRAMs(s.Context(), nil, []kadm.UpsertSCRAM{{
		User: user, Password: password, Mechanism: kadm.ScramSha256, Iterations: 4096,
	}}))(s.T)
	require.NoError(s.T, altered.Error())
}

// consumer returns the configuration of a new user who may read one topic in the scene's group, and nothing else.
func (g guardedKafka) consumer(s *suite.Scene, cfg suite.Config) suite.Config {
	cfg.Brokers, cfg.Security = []string{g.address}, &suite.Security{Certificate: g.certificate, User: suite.UniqueName(), Password: "right"}
	rights := kadm.NewACLs().Allow("User:" + cfg.Security.User).Topics(cfg.Topics...).Groups(cfg.Group).
		Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternLiteral)
	for _, created := range testkit.Must(s.Admin.CreateACLs(s.Context(), rights))(s.T) {
		require.NoError(s.T, created.Err)
	}
	setPassword(s, cfg.Security.User, cfg.Security.Password)
	testkit.Eventually(s.T, func(t *assert.CollectT) { assert.NoError(t, logIn(s, cfg)) })
	return cfg
}

func logIn(s *suite.Scene, cfg suite.Config) error {
	cl := testkit.Must(kgo.NewClient(suite.ConnectionOptions(cfg.Brokers, cfg.Security)...))(s.T)
	defer cl.Close()
	return cl.Ping(s.Context())
}

// denials returns the lines of the audit log about a user.
func (g guardedKafka) denials(t *testing.T, cfg suite.Config) (lines []string) {
	for line := range strings.Lines(string(testkit.Must(os.ReadFile(g.nodes[0].log))(t))) {
		if strings.Contains(line, "User:"+cfg.Security.User+" is Denied") {
			lines = append(lines, line)
		}
	}
	return lines
}

func (g guardedKafka) failedLogins(t *testing.T) (total float64) {
	for _, n := range g.nodes[0].metrics(t).Find("failed-authentication-total").Values() {
		total += n
	}
	return total
}

func TestRights(t *testing.T) {
	g := startGuarded(t)
	run := func(adapter suite.Adapter, name string, test func(*suite.Scene, guardedKafka)) {
		t.Run(adapter.Name+"/"+name, func(t *testing.T) { test(suite.NewScene(t, adapter, suite.Connect(t, g.brokers)), g) })
	}
	for _, adapter := range adapters() {
		run(adapter, "those of a consumer", consumersRights)
		run(adapter, "a password that has changed", changedPassword)
	}
	run(kgodriver.Adapter(), "none on another KIP-848 member's topic", othersTopic)
}

func consumersRights(s *suite.Scene, g guardedKafka) {
	reported := s.Faulty()
	cfg := g.consumer(s, s.Config(s.Log(10)))
	s.Take(s.Open(cfg), 4)
	s.Soon(suite.Lag(6), suite.Lead(4), suite.Assigned(1))
	s.Watches(fortyRefreshes, suite.Lag(6), suite.Assigned(1), suite.Of(semconv.RecordsLeadTime))
	assert.Len(s.T, s.Reader.Collect().Find(semconv.RecordsLagTime), 1)

	denials := g.denials(s.T, cfg)
	assert.True(s.T, len(denials) >= 1 && len(denials) <= 3, denials)
	for _, line := range denials {
		assert.Contains(s.T, line, "operation = DESCRIBE_CONFIGS")
	}
	require.Len(s.T, reported.Containing(), 1)
	assert.Contains(s.T, reported.Containing()[0], fmt.Sprintf("the right DescribeConfigs on topic %q is missing", cfg.Topics[0]))
}

// The application's connections stay logged in, so every failure is a look-up's.
func changedPassword(s *suite.Scene, g guardedKafka) {
	reported := s.Faulty()
	cfg := g.consumer(s, s.WithLateLookUps(s.Config(s.Log(10))))
	s.Take(s.Open(cfg), 4)
	setPassword(s, cfg.Security.User, "another")
	testkit.Eventually(s.T, func(t *assert.CollectT) { assert.Error(t, logIn(s, cfg)) })

	before := g.failedLogins(s.T)
	s.Watches(fortyRefreshes)
	failed := g.failedLogins(s.T) - before
	s.T.Log("failed logins:", failed)
	assert.True(s.T, failed >= 1 && failed <= 6, failed)
	assert.NotEmpty(s.T, reported.Containing("the login failed"))

	setPassword(s, cfg.Security.User, cfg.Security.Password)
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		suite.Check(t, points, suite.Lag(6), suite.Lead(4))
	})
}

func othersTopic(s *suite.Scene, g guardedKafka) {
	reported := s.Faulty()
	other := s.Config(s.Log(1))
	other.Protocol, other.Plain = suite.KIP848, true
	s.Take(s.Open(other), 1)

	cfg := g.consumer(s, s.Config(s.CreateTopic(suite.UniqueName(), nil, 10, 0)...))
	cfg.Protocol = suite.KIP848
	s.Take(s.Open(cfg), 4)
	s.Soon(suite.Assigned(2), suite.Lag(6, 0))
	s.Watches(fortyRefreshes, suite.Assigned(2))
	assert.LessOrEqual(s.T, len(g.denials(s.T, cfg)), 6, "with those of DescribeConfigs")
	assert.Len(s.T, reported.Containing("the right Describe on a topic that a member of group"), 1)
}
