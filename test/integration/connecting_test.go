//go:build integration

package integration

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// connecting is a broker with a listener of each kind, and both clients.
type connecting struct {
	dir                             string // of the files that keytool and openssl have made
	plain, tls, mutual, login, both string // addresses
	java                            *javaProgram
	program                         string
}

// brokersUsers has a password that the broker misreads, since its file is in UTF-8.
const brokersUsers = `user_app="hunter2" user_escapes="a\\tb\\\\c\\"dA" user_word="a-b_$1.x" user_umlaut="gr\u00fcn" user_misread="grün" user_slashes="a//b/*c*/;"`

func startConnecting(t *testing.T) connecting {
	require.NoError(t, need("openssl", "OpenSSL 3"))
	c := connecting{dir: filepath.ToSlash(t.TempDir()), program: testkit.BuildCommand(t)}
	require.NoError(t, runTool("../../cmd/kafka-otel/internal/connect/testdata/make-stores.sh", c.dir))
	var listeners, advertised string
	free := testkit.Must(freeAddresses(4))(t)
	for i, address := range []*string{&c.tls, &c.mutual, &c.login, &c.both} {
		name := []string{"SSL", "MUTUAL", "SASL_PLAINTEXT", "SASL_SSL"}[i]
		*address = strings.Replace(free[i], "127.0.0.1", "localhost", 1) // That is the certificate's common name.
		listeners, advertised = listeners+","+name+"://"+free[i], advertised+","+name+"://"+*address
	}
	k := testkit.Must(startKafka(1, func(broker, controller string) string {
		return fmt.Sprintf(`listeners=PLAINTEXT://%s,CONTROLLER://%s%s
advertised.listeners=PLAINTEXT://%[1]s%[4]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,MUTUAL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location=%[5]s/broker.pem
ssl.truststore.type=PEM
ssl.truststore.location=%[5]s/ca.crt
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=%[6]s %[7]s;
listener.name.sasl_plaintext.sasl.enabled.mechanisms=PLAIN,OAUTHBEARER
listener.name.sasl_plaintext.plain.sasl.jaas.config=%[6]s %[7]s;
listener.name.sasl_plaintext.oauthbearer.sasl.server.callback.handler.class=AnySignature
listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config=%[8]s unsecuredLoginStringClaim_sub="broker";
`, broker, controller, listeners, advertised, c.dir, plainModule, brokersUsers, oauthModule)
	}))(t)
	t.Cleanup(k.stop)
	c.plain, c.java = k.brokers[0], testkit.Must(startJava("Connect"))(t)
	t.Cleanup(c.java.stop)
	return c
}

const (
	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule required"
	oauthModule = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required"
	plainLogin  = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
	appsLogin   = "sasl.mechanism=PLAIN\nsasl.jaas.config=" + plainModule + ` username="app" password="hunter2";` + "\n"
	pemTrust    = "ssl.truststore.type=PEM\nssl.truststore.location=DIR/ca.crt\n"
)

func (c connecting) save(t *testing.T, text string) (path string) {
	file := testkit.Must(os.CreateTemp(c.dir, "file"))(t)
	defer file.Close()
	testkit.Must(file.WriteString(strings.ReplaceAll(text, "DIR/", c.dir+"/")))(t)
	return filepath.ToSlash(file.Name())
}

// top takes Java's system properties as NAME=VALUE.
func (c connecting) top(t *testing.T, address, text string, properties ...string) (output string, err error) {
	cmd := exec.CommandContext(t.Context(), c.program, "top", "-brokers", address, "-config", c.save(t, text))
	cmd.Env = []string{"KAFKA_OPTS=" + strings.Join(append([]string{"-Xmx1g"}, properties...), " -D")}
	printed, err := cmd.CombinedOutput()
	assert.NotContains(t, string(printed), "hunter2")
	return string(printed), err
}

func (c connecting) weConnect(t *testing.T, address, text string, properties ...string) {
	t.Helper()
	output, err := c.top(t, address, text, properties...)
	assert.Regexp(t, `^GROUP .*\n$`, output, text)
	assert.NoError(t, err, text)
}

func (c connecting) bothConnect(t *testing.T, address, text string, properties ...string) {
	t.Helper()
	assert.Equal(t, []string{clusterID}, c.java.ask(t, strings.Join(append([]string{address, c.save(t, text)}, properties...), " ")), text)
	c.weConnect(t, address, text, properties...)
}

func TestConnectingWithTheFilesOfKafkasTools(t *testing.T) {
	c := startConnecting(t)
	t.Run("stores", c.stores)
	t.Run("the JDK's cacerts", c.cacerts)
	t.Run("settings", c.settings)
	t.Run("JAAS", c.jaas)
	t.Run("OAuth", c.oauth)
	t.Run("mistakes", c.mistakes)
}

func (c connecting) stores(t *testing.T) {
	for text := range strings.SplitSeq(strings.TrimSpace(string(testkit.Must(os.ReadFile(c.dir+"/cases.txt"))(t))), "\n\n") {
		if strings.Contains(text, "not in Java 17") {
			c.weConnect(t, c.mutual, text)
		} else {
			c.bothConnect(t, c.mutual, text)
		}
	}
}

// cacerts is JKS before Java 18, and PKCS12 with no MAC from then on.
func (c connecting) cacerts(t *testing.T) {
	keytool := testkit.Must(filepath.EvalSymlinks(testkit.Must(exec.LookPath("keytool"))(t)))(t)
	for _, kind := range []string{"JKS", "PKCS12"} {
		store := c.dir + "/cacerts." + kind
		require.NoError(t, runTool("keytool", "-importkeystore", "-srckeystore", filepath.Join(keytool, "../../lib/security/cacerts"),
			"-srcstorepass", "changeit", "-destkeystore", store, "-deststoretype", kind, "-deststorepass", "changeit",
			"-J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE", "-J-Dkeystore.pkcs12.macAlgorithm=NONE"))
		require.NoError(t, runTool("keytool", "-importcert", "-noprompt", "-file", c.dir+"/ca.crt", "-keystore", store, "-storepass", "changeit"))
		for _, password := range []string{"", "\nssl.truststore.password=changeit"} {
			c.bothConnect(t, c.tls, "security.protocol=SSL\nssl.truststore.location="+store+password)
		}
		c.bothConnect(t, c.tls, "security.protocol=SSL", "javax.net.ssl.trustStore="+store)
	}
}

func (c connecting) settings(t *testing.T) {
	const secure = "security.protocol=SASL_SSL\n" + pemTrust + appsLogin
	secrets := c.save(t, "user=app")
	for _, more := range []string{
		"ssl.client.auth=required\nsasl.enabled.mechanisms=PLAIN\nsecurity.inter.broker.protocol=SSL\nsasl.mechanism.inter.broker.protocol=PLAIN",
		"=======\n# J\xfcrgen's\nssl.\\\n  provider SunJSSE\rssl.protocol:SSL",
		"ssl.cipher.suites=TLS_AES_256_GCM_SHA384",
		"ssl.cipher.suites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256\nssl.enabled.protocols=TLSv1.2",
		"client.dns.lookup=resolve_canonical_bootstrap_servers_only",
		`config.providers=f,d
config.providers.f.class=org.apache.kafka.common.config.provider.FileConfigProvider
config.providers.d.class=org.apache.kafka.common.config.provider.DirectoryConfigProvider
sasl.jaas.config=` + plainModule + ` username="${f:` + secrets + `:user}" password="${d:` + c.dir + `:` + filepath.Base(c.save(t, "hunter2")) + `}";`,
	} {
		c.bothConnect(t, "PLAINTEXT://"+c.both, secure+more)
	}
}

func (c connecting) jaas(t *testing.T) {
	for _, options := range []string{
		`username=escapes password="a\tb\\c\"\d\101";`,
		`username="word" password=a-b_$1.x;`,
		`username="slashes" /* password="old" */ password="a//b/*c*/;"; // password="older";`,
		"username=\"app\" / a comment\n password = \"hunter2\n;",
		`username="umlaut" password="gr\374n";`,
		`username="umlaut" password="grün";`,
	} {
		inline := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "ü", "\xfc").Replace(options)
		c.bothConnect(t, c.login, plainLogin+"sasl.jaas.config="+plainModule+" "+inline)
		file := c.save(t, "/* ours */ KafkaServer { a.Module required; };\nKafkaClient {\n"+plainModule+" "+options+"\n};")
		c.bothConnect(t, c.login, plainLogin, "java.security.auth.login.config="+file)
	}
	c.bothConnect(t, c.login, plainLogin+"sasl.jaas.config="+plainModule+` username='misread' password='grün';`)
	file := c.save(t, "KafkaClient { "+plainModule+` username="${who}" password="hunter2"; };`)
	c.bothConnect(t, c.login, plainLogin, "java.security.auth.login.config==file:"+file, "who=app")
}

// oauth wants the token endpoint to be asked the same by both clients.
func (c connecting) oauth(t *testing.T) {
	requests := make(chan string, 100)
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- describeTokenRequest(r)
		now, encode := time.Now().Unix(), base64.RawURLEncoding.EncodeToString
		token := encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"app","iat":%d,"exp":%d}`, now, now+3600)) + ".c2ln"
		fmt.Fprintf(w, `{"access_token": %q}`, token)
	}))
	defer endpoint.Close()
	key, assertion := c.dir+"/rsa.key", c.save(t, "e30.e30.c2ln")
	require.NoError(t, runTool("openssl", "genpkey", "-algorithm", "RSA", "-out", key))
	const (
		withSecret = "sasl.jaas.config=" + oauthModule + ` clientId="a@b" clientSecret="c+d/e=~* %" scope="read";`
		bearer     = "\nsasl.oauthbearer.jwt.retriever.class=org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever"
	)
	template := c.save(t, `{"header": {"kid": "1"}, "payload": {"aud": "template", "tenant": 7}}`)
	signed := "sasl.jaas.config=" + oauthModule + `;
sasl.oauthbearer.client.credentials.client.id=app
sasl.oauthbearer.assertion.claim.iss=app
sasl.oauthbearer.assertion.claim.aud=settings
sasl.oauthbearer.assertion.private.key.file=` + key + "\nsasl.oauthbearer.assertion.template.file=" + template
	for _, login := range []string{
		withSecret, withSecret + "\nsasl.oauthbearer.header.urlencode=true", signed, signed + bearer,
		withSecret + "\nsasl.oauthbearer.assertion.file=" + assertion,
	} {
		c.bothConnect(t, c.login, `security.protocol=SASL_PLAINTEXT
sasl.mechanism=OAUTHBEARER
sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler
sasl.oauthbearer.token.endpoint.url=`+endpoint.URL+"\n"+login,
			"org.apache.kafka.sasl.oauthbearer.allowed.urls="+endpoint.URL,
			"org.apache.kafka.sasl.oauthbearer.allowed.files="+strings.Join([]string{key, template, assertion}, ","))
		require.Len(t, requests, 2, login)
		javas, ours := <-requests, <-requests
		assert.Equal(t, javas, ours)
	}
}

// describeTokenRequest leaves out an assertion's signature, and counts its times from its issue.
func describeTokenRequest(r *http.Request) string {
	_ = r.ParseForm() // The comparison shows a failure.
	for _, name := range []string{"assertion", "client_assertion"} {
		parts := strings.Split(r.PostForm.Get(name), ".")
		r.PostForm.Del(name)
		for _, part := range parts[:len(parts)-1] {
			var claims map[string]json.RawMessage
			var times struct{ Iat, Exp, Nbf int64 }
			text, _ := base64.RawURLEncoding.DecodeString(part)
			_, _ = json.Unmarshal(text, &claims), json.Unmarshal(text, &times)
			maps.DeleteFunc(claims, func(name string, _ json.RawMessage) bool { return name == "iat" || name == "exp" || name == "nbf" })
			r.PostForm.Add(name, fmt.Sprintf("%s %d %d", claims, times.Exp-times.Iat, times.Nbf-times.Iat))
		}
	}
	return fmt.Sprint(r.Method, r.Header["Authorization"], r.PostForm)
}

func (c connecting) mistakes(t *testing.T) {
	const stranger = "SSL\nssl.keystore.location=DIR/stranger.pem"
	for _, m := range []struct{ address, protocol, cause string }{
		{c.both, "SSL", "wants a login, and security.protocol is SSL: set it to SASL_SSL"},
		{c.login, "PLAINTEXT", "wants a login, and security.protocol is PLAINTEXT: set it to SASL_PLAINTEXT"},
		{c.tls, "PLAINTEXT", "TLS, and security.protocol is PLAINTEXT: set it to SSL or SASL_SSL"},
		{c.both, "SASL_PLAINTEXT", "TLS, and security.protocol is SASL_PLAINTEXT: set it to SSL or SASL_SSL"},
		{c.plain, "SSL", "has no TLS, and security.protocol is SSL: set it to PLAINTEXT or SASL_PLAINTEXT"},
		{c.login, "SASL_SSL", "has no TLS, and security.protocol is SASL_SSL: set it to PLAINTEXT or SASL_PLAINTEXT"},
		{c.tls, "SASL_SSL", "takes no login, and security.protocol is SASL_SSL: set it to SSL"},
		{c.plain, "SASL_PLAINTEXT", "takes no login, and security.protocol is SASL_PLAINTEXT: set it to PLAINTEXT"},
		{c.both, "SASL_SSL\nsasl.mechanism=SCRAM-SHA-512", `takes only ["PLAIN"] as sasl.mechanism`},
		{c.mutual, "SSL", "the broker wants a client's certificate, and the settings give none"},
		{c.mutual, stranger, `the broker refuses the client's certificate "CN=stranger"`},
		{c.mutual, stranger + "\nssl.protocol=TLSv1.2", `the broker refuses the client's certificate "CN=stranger"`},
		{c.tls, "SSL\nssl.truststore.location=DIR/stranger.pem", `add "CN=authority" to ssl.truststore.location`},
	} {
		output, err := c.top(t, m.address, pemTrust+appsLogin+"security.protocol="+m.protocol)
		require.EqualError(t, err, "exit status 1", m.protocol)
		assert.Contains(t, output, m.cause)
	}
}
