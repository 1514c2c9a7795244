package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/connect"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func parseExporter(t *testing.T, args ...string) *flags {
	return testkit.Must(parseFlags("exporter", args))(t)
}

func saveText(t *testing.T, text string) (path string) {
	path = filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestExporterDefaults(t *testing.T) {
	for _, args := range []string{"", "--topic.filter=.* --group.filter= --topic.exclude= --web.listen-address= --kafka.labels= --offset.show-all= --kafka.server="} {
		f := parseExporter(t, strings.Fields(args)...)
		var c config.Config
		config.Apply(&c, f.filters)
		assert.Equal(t, config.Config{Groups: config.Patterns{Exclude: []string{"^$"}}}, c)
		f.filters = nil
		assert.Equal(t, &flags{
			interval: 5 * time.Second, readRecords: true, listen: ":9308", perPartition: true, owners: true, exporter: true,
			overrides: []connect.Override{connect.ExporterFlags{}}, web: web{addressFlag: "--web.listen-address"},
		}, f)
	}
}

func TestExporterFlagsAsPeopleTypeThem(t *testing.T) {
	file := saveText(t, "\uFEFF# Lag\r\n--kafka.server=a:1\r\n\r\n  --kafka.server\r\nb:2\r\n--tls.enabled\n--sasl.password=@p=q\n@"+saveText(t, "--no-owners"))
	for _, args := range [][]string{
		{"--kafka.server=a:1", "--kafka.server=b:2", "--tls.enabled", "--sasl.password=@p=q", "--no-offset.show-all", "--no-owners"},
		{"--kafka.server", "a:1,b:2", "", "--tls.enabled=True", "--sasl.password", "@" + saveText(t, "@"+saveText(t, "x\n")), "--sasl.password=@p=q", "--offset.show-all=false", "-owners=0"},
		{"-kafka.server", "a:1,", "-kafka.server=b:2", "--tls.enabled", "true", "--sasl.password=@p=q", "--offset.show-all", "false", "--owners", "FALSE", "--"},
		{"@" + file, "--no-offset.show-all", "--kafka.version=2.0.0", "--verbosity", "1", "--no-use.consumelag.zookeeper", "--zookeeper.server=z:1"},
	} {
		f := parseExporter(t, args...)
		assert.Equal(t, []connect.Override{connect.ExporterFlags{"kafka.server": "a:1,b:2", "tls.enabled": "true", "sasl.password": "@p=q"}}, f.overrides, args)
		assert.True(t, f.onlyAssigned, args)
		assert.False(t, f.owners, args)
	}
}

func TestExporterIsChosenByItsFlagsOrItsName(t *testing.T) {
	for args, is := range map[string]bool{
		"--kafka.server=a:1": true, "--verbosity 0": true, "--no-offset.show-all": true, "@flags": true,
		"": false, "--version": false, "-h": false, "-config a": false, "watch --kafka.server=a:1": false,
	} {
		given := strings.Fields(args)
		asExporter := append([]string{"exporter"}, given...)
		assert.Equal(t, map[bool][]string{true: asExporter, false: given}[is], withCommand("/bin/kafka-otel", given))
		assert.Equal(t, asExporter, withCommand("/bin/kafka_exporter", given))
	}
}

func TestExporterHelpAndVersion(t *testing.T) {
	t.Parallel()
	for argument, text := range map[string]string{"-h": "-web.telemetry-path PATH", "--help": "-stuck-after", "--version": "kafka-otel " + otelkafka.Version()} {
		r := finish(t, command(t, "--kafka.server="+closedAddress(t), "--web.listen-address=127.0.0.1:0", argument))
		assert.Equal(t, result{output: r.output}, r)
		assert.Contains(t, r.output, text)
	}
}

func TestFiltersMatchAsInKafkaExporter(t *testing.T) {
	names := []string{"", "bill", "billing", "eu-billing", "BILLING", "audit", "audit-eu", "a.b", "a\nb", "x\nbill", "a)b"}
	for _, pattern := range []string{
		"bill", "^bill", "bill$", "^bill$", "^$", "^bill|eu$", "^(bill|audit)$", "(?i)bill|eu", "eu|(?i)BILL", "a.b", "(?s)a.b", "(?m)^bill", `\Qa.b`, `\bbill`, `a\)b`, "x*", "^.*$",
	} {
		theirs, ours := regexp.MustCompile(pattern), regexp.MustCompile(`(?s)^(?:`+testkit.Must(anywhere(pattern))(t)+`)$`)
		for _, name := range names {
			assert.Equal(t, theirs.MatchString(name), ours.MatchString(name), "%q in %q", pattern, name)
		}
	}
}

func TestLabels(t *testing.T) {
	want := []attribute.KeyValue{attribute.String("cluster", "eu 1"), attribute.String("query", "a=b")}
	assert.Equal(t, want, testkit.Must(parseFlags("watch", []string{"-label", " cluster = eu 1", "-label", "", "-label", "zone=", "-label=query=a=b"}))(t).labels)
	assert.Equal(t, want, parseExporter(t, "--kafka.labels=cluster=eu 1, cluster=eu 1,", "--label", "query=a=b").labels)
	for label, cause := range map[string]string{
		"cluster": "give NAME=VALUE", "a=1,b=2": "repeat the flag", "=a": `"" is no name`, "k8s.cluster=a": "is no name", "1a=a": "is no name", "__name__=a": "begins with __",
		"env=other": "given twice", "group_id=a": "of their own", "le=a": "of their own", "consumergroup=a": "of their own", "member__host=a": "of their own",
	} {
		_, err := parseFlags("watch", []string{"-label", "env=test", "-label", label})
		require.ErrorContains(t, err, cause, label)
	}
}

func TestExporterMistakesHaveStatus2(t *testing.T) {
	t.Parallel()
	first := []string{"--kafka.server=" + suite.StartFake(t, suite.Setup{}).Brokers[0], "--web.listen-address=127.0.0.1:0"}
	own, loop := newKeyPair(t), filepath.Join(t.TempDir(), "loop")
	require.NoError(t, os.WriteFile(loop, []byte("@"+loop), 0o600))
	serverTLS := "--server.tls.enabled --server.tls.cert-file=" + own.File + " --server.tls.key-file="
	for args, cause := range map[string]string{
		"--use.consumelag.zookeeper":                  "--use.consumelag.zookeeper is not supported",
		"--sasl.enabled --sasl.handshake=false":       "--sasl.handshake=false is not supported",
		"--nope=hunter2":                              `"--nope" is no flag`,
		"--no-topic.filter":                           `"--no-topic.filter" is no flag`,
		"--no-tls.enabled=false":                      "--no-tls.enabled takes no value",
		"--tls.enabled=hunter2":                       "--tls.enabled: give true or false",
		"--sasl.password --tls.enabled":               "--sasl.password needs a value",
		"--sasl.password=a hunter2":                   "the argument after --sasl.password is no flag",
		"--sasl.password=a -hunter2":                  "the argument after --sasl.password is no flag",
		"--sasl.password\thunter2":                    "write --sasl.password=VALUE",
		"--sasl.password @hunter2":                    "if a password begins with @",
		"@missing":                                    `"@missing": no such file`,
		"@" + loop:                                    "it names itself",
		"--topic.exclude=*":                           "--topic.exclude: give a regular expression",
		"--group.filter=a)(b":                         "--group.filter: give a regular expression",
		"--kafka.server=app:hunter2@127.0.0.1:1":      "--kafka.server: give HOST:PORT",
		"--kafka.labels=topic=a":                      `--kafka.labels: the metrics have a label "topic"`,
		"--web.listen-address=127.0.0.1:x":            "--web.listen-address: give HOST:PORT",
		"--web.telemetry-path=healthz/":               "--web.telemetry-path: /healthz is the health check",
		"--sasl.enabled --sasl.mechanism=md5":         `--sasl.mechanism is "md5": give plain`,
		"--sasl.enabled --sasl.password=hunter2":      "needs a username and a password",
		"--sasl.enabled --sasl.mechanism=oauthbearer": "in --sasl.oauthbearer-token-url",
		"--tls.enabled --tls.ca-file=missing":         `--tls.ca-file is "missing": no such file`,
		"--tls.enabled --tls.cert-file=" + own.File:   "give both --tls.cert-file and --tls.key-file",
		"--tls.enabled --tls.cert-file=missing --tls.key-file=" + own.keyFile: `--tls.cert-file is "missing": no such file`,
		serverTLS:                         "needs --server.tls.cert-file and --server.tls.key-file",
		serverTLS + newKeyPair(t).keyFile: "--server.tls.key-file: the key belongs to none",
		serverTLS + own.keyFile + " --server.tls.mutual-auth-enabled": "needs --server.tls.ca-file",
	} {
		r := finish(t, command(t, slices.Concat(first, strings.Split(args, " "))...))
		r.failed(t, 2, cause)
		assert.NotContains(t, r.log, "hunter2")
	}
}

// keyPair is a certificate that is its own authority, and serves a client as well as a server.
type keyPair struct {
	testkit.Certificate
	keyFile string
}

func newKeyPair(t *testing.T) keyPair {
	c := testkit.NewCertificate(t)
	key := testkit.Must(x509.MarshalPKCS8PrivateKey(c.Server.Certificates[0].PrivateKey))(t)
	return keyPair{c, saveText(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))}
}

// facing returns the settings of either side of mutual TLS.
func (k keyPair) facing(other keyPair) *tls.Config {
	return &tls.Config{Certificates: k.Server.Certificates, RootCAs: other.Client.RootCAs, ClientCAs: other.Client.RootCAs, ClientAuth: tls.RequireAndVerifyClientCert}
}
