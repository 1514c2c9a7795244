package connect

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// exporterFlags takes NAME=VALUE, separated by spaces.
func exporterFlags(text string) ExporterFlags {
	f := ExporterFlags{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		f[name] = value
	}
	return f
}

func TestExporterFlagsBecomeSettings(t *testing.T) {
	const (
		brokers  = "bootstrap.servers=kafka:9092 "
		login    = brokers + "security.protocol=SASL_PLAINTEXT "
		kerberos = "sasl.enabled=true sasl.mechanism=gssapi sasl.username=lag sasl.realm=A.ORG sasl.service-name=kafka " +
			"sasl.kerberos-config-path=/krb5.conf sasl.keytab-path=/keytab sasl.password=p "
		ticket = login + "sasl.mechanism=GSSAPI sasl.kerberos.principal=lag@A.ORG sasl.kerberos.service.name=kafka java.security.krb5.conf=/krb5.conf "
		iam    = "sasl.enabled=true sasl.mechanism=awsiam sasl.username=unused "
		region = login + "sasl.mechanism=AWS_MSK_IAM aws.region="
	)
	for _, c := range []struct{ file, environment, flags, want string }{
		{want: brokers},
		{file: "metadata.broker.list=a:1", want: "metadata.broker.list=a:1"},
		{environment: "KAFKA_OTEL_BOOTSTRAP_SERVERS=a:1", want: "bootstrap.servers=a:1"},
		{file: "metadata.broker.list=a:1", environment: "KAFKA_OTEL_BOOTSTRAP_SERVERS=b:1", flags: "kafka.server=c:1", want: "bootstrap.servers=c:1"},

		{file: "security.protocol=sasl_ssl", flags: "sasl.enabled=false", want: brokers + "security.protocol=SSL"},
		{file: "security.protocol=SSL", flags: "tls.enabled=false sasl.handshake=false", want: brokers + "security.protocol=PLAINTEXT"},
		{file: "security.protocol=SSL", flags: "sasl.enabled=true", want: brokers + "security.protocol=SASL_SSL sasl.mechanism=PLAIN"},
		{file: "ssl.truststore.location=old", flags: "tls.enabled=true tls.ca-file=new", want: brokers + "security.protocol=SSL ssl.ca.location=new"},
		{
			flags: "tls.enabled=true tls.ca-file=empty tls.insecure-skip-tls-verify=true tls.cert-file=missing tls.key-file=missing",
			want:  brokers + "security.protocol=SSL enable.ssl.certificate.verification=false",
		},

		{
			file: "security.protocol=SASL_PLAINTEXT sasl.mechanisms=SCRAM-SHA-512 sasl.password=old", environment: "SASL_USER_PASSWORD=new",
			want: login + "sasl.mechanisms=SCRAM-SHA-512 sasl.password=new",
		},
		{
			file: "sasl.mechanisms=PLAIN", environment: "SASL_USER_PASSWORD=old KAFKA_OTEL_SASL_USERNAME=old",
			flags: "sasl.enabled=true sasl.mechanism=SCRAM-SHA256 sasl.username=u sasl.password=${env:HOME}",
			want:  login + "sasl.mechanism=SCRAM-SHA-256 sasl.username=u sasl.password=${env:HOME}",
		},

		{flags: kerberos + "sasl.kerberos-auth-type=keytabAuth", want: ticket + "sasl.kerberos.keytab=/keytab"},
		{file: "security.protocol=SASL_PLAINTEXT", flags: "sasl.username=lag", want: login + "sasl.kerberos.principal=lag"},
		{flags: kerberos + "sasl.password=", want: ticket + "sasl.kerberos.keytab=/keytab"},
		{file: "sasl.kerberos.keytab=old", flags: kerberos + "sasl.kerberos-auth-type=userAuth sasl.username=lag@A.ORG", want: ticket + "sasl.password=p"},

		{environment: "AWS_REGION=c", flags: iam, want: region + "c"},
		{file: "aws.region=b", environment: "AWS_REGION=c", flags: iam, want: region + "b"},
		{file: "aws.region=b", environment: "AWS_REGION=c", flags: iam + "sasl.aws-region=a", want: region + "a"},
	} {
		environment := strings.Fields(c.environment)
		s := testkit.Must(load(save(t, strings.ReplaceAll(c.file, " ", "\n")), environment))(t)
		exporterFlags(c.flags).apply(s, environment)
		var got []string
		for _, key := range slices.Collect(maps.Keys(s.values)) {
			got = append(got, key+"="+s.take(key).value)
		}
		require.NoError(t, s.err, c)
		assert.ElementsMatch(t, strings.Fields(c.want), got, c)
	}
}

func TestExporterPasswordsAreLiteral(t *testing.T) {
	for _, password := range []string{`"quoted"`, "${env:HOME}", "a${file:/missing:key}", " spaces ", "\t\"ü\\1 ${env:HOME}\";\n"} {
		cluster := testkit.Must(kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "app", password)))(t)
		t.Cleanup(cluster.Close)
		for flag, variable := range map[string]string{password: "wrong", "": password} {
			f := ExporterFlags{"kafka.server": cluster.ListenAddrs()[0], "sasl.enabled": "true", "sasl.username": "app", "sasl.password": flag}
			opts := testkit.Must(Options("", []string{"HOME=/nowhere", "SASL_USER_PASSWORD=" + variable}, "", f))(t)
			client := testkit.Must(kgo.NewClient(opts...))(t)
			t.Cleanup(client.Close)
			require.NoError(t, client.Ping(t.Context()), "%q", password)
		}
	}
}

func TestExporterAsksForAToken(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, password, _ := r.BasicAuth()
		assert.Equal(t, []string{"lag", "a%2Bb", "client_credentials", "read write"}, []string{id, password, r.FormValue("grant_type"), r.FormValue("scope")})
		_, _ = w.Write([]byte(`{"access_token":"granted"}`))
	}))
	defer provider.Close()
	environment := []string{"SASL_OAUTHBEARER_TOKEN_URL=" + provider.URL, "SASL_USER_PASSWORD=a+b"}
	s := testkit.Must(load("", environment))(t)
	exporterFlags("sasl.enabled=true sasl.mechanism=oauthbearer sasl.username=lag sasl.oauthbearer-scopes=read,write").apply(s, environment)
	mechanism := s.mechanism(nil)
	require.NoError(t, s.err)
	_, first, err := mechanism.Authenticate(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, "n,,\x01auth=Bearer granted\x01\x01", string(first))
}
