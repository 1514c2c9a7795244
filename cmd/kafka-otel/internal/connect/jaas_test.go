package connect

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// jaasPasswords has what follows the flag, and the password in it.
var jaasPasswords = map[string]string{
	`password="a\tb\n\a\v\q\\\"";`:           "a\tb\n\a\vq\\\"",
	`password="\101\7\374\477\8";`:           "A\aü'78",
	`password='say "a"';`:                    `say "a"`,
	`password="a /* b */ // c; d";`:          "a /* b */ // c; d",
	`/* password="old" */ password="new";`:   "new",
	`password="new"; // password="old";`:     "new",
	"password=\"new\" / password=\"old\"\n;": "new",
	"password /* a */ = // b\n a-b_$1.ü ;":   "a-b_$1.ü",
	"password=a/comment\n;":                  "a",
	"password=\"to the end\n;":               "to the end",
	`"password"="old"password="new";/* open`: "new",

	// Java refuses these, and what they mean is plain.
	`password=12345;`: "12345", `password=p@ss/w=rd;`: "p@ss/w=rd", `password="a"`: "a", `password="a";;`: "a",
}

func TestJAASAsJavaReadsIt(t *testing.T) {
	for text, password := range jaasPasswords {
		entries, err := parseJAAS("/* ours */ a.Module REQUIRED " + text)
		require.NoError(t, err, text)
		assert.Equal(t, []jaasEntry{{"a.Module", map[string]string{"password": password}}}, entries, text)
	}
	for text, cause := range map[string]string{
		`a.Module password="a";`:                 "line 1 needs required after the login module",
		"a.Module required\npassword=\"a;":       "line 2 needs a closing quote",
		"a.Module required\n\npassword=;":        "line 3 needs a value in straight quotes",
		`a.Module required password=“a”;`:        "line 1 needs a value in straight quotes",
		`a.Module required password=two words;`:  "line 1 needs =",
		`a.Module required user="a", password=b`: `line 1 needs NAME="VALUE" or ;`,
	} {
		_, err := parseJAAS(text)
		assert.EqualError(t, err, cause, text)
	}
}

func FuzzJAAS(f *testing.F) {
	for text := range jaasPasswords {
		f.Add("a.Module required " + text)
		f.Add("KafkaClient { a.Module required " + text + " };")
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Any text is read or refused, and an error has only words of our own.
		_, inline := parseJAAS(text)
		_, file := parseJAASFile(text, clientSection)
		for _, err := range []error{inline, file} {
			if err != nil {
				require.Regexp(t, `^line \d+ needs ([{=]|a login module|required after the login module|the name of a section|NAME="VALUE" or ;|a value in straight quotes|a closing quote)$`, err.Error())
			}
		}
		if !utf8.ValidString(text) {
			return
		}
		// Any password comes back as it was written, and changes nothing around it.
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\015`).Replace(text)
		entry, want := `M required password="`+quoted+`" after=it;`, []jaasEntry{{"M", map[string]string{"password": text, "after": "it"}}}
		require.Equal(t, want, testkit.Must(parseJAAS(entry))(t))
		require.Equal(t, want, testkit.Must(parseJAASFile("Other {"+entry+"}; KafkaClient {"+entry+"};", clientSection))(t))
	})
}

const (
	plainLogin = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
	jaasFile   = `// As a broker's machine has it.
KafkaServer { org.apache.kafka.common.security.plain.PlainLoginModule required username="broker" password="${unset}"; };
KafkaClient {
  com.sun.security.auth.module.Krb5LoginModule optional useTicketCache=true;
  org.apache.kafka.common.security.plain.PlainLoginModule required
  username="app"
  password="%s";
};
`
)

func TestAJAASFileOfItsOwn(t *testing.T) {
	broker := startBroker(t, kfake.EnableSASL(), kfake.Superuser(mechanismPlain, "app", secret))
	jaas := func(password string) string { return save(t, fmt.Sprintf(jaasFile, password)) }
	home, right, wrong, brokers := t.TempDir(), jaas(secret), jaas("wrong"), save(t, "KafkaServer { a.Module required; };")
	require.NoError(t, os.Rename(jaas(secret), filepath.Join(home, ".java.login.config")))
	const property, options = "-Djava.security.auth.login.config=", "KAFKA_OPTS=-Xmx1g -Djava.security.auth.login.config="
	for _, c := range []struct{ file, variable, cause string }{
		{variable: options + right},
		{variable: options + wrong + " " + property + "=file://" + right},
		{variable: `JAVA_TOOL_OPTIONS=` + property + `"` + right + `"`},
		{variable: options + jaas("hunter${n}") + " -Dn=2"},
		{variable: "HOME=" + home},
		{variable: "KAFKA_OTEL_JAVA_SECURITY_AUTH_LOGIN_CONFIG=" + right},
		{file: "java.security.auth.login.config=" + right, variable: options + wrong},
		{file: `sasl.jaas.config=PlainLoginModule required username=app password=hunter2;`, variable: options + wrong},
		{file: "sasl.username=app\nsasl.password=" + secret, variable: options + brokers},

		{cause: "in the JAAS file that java.security.auth.login.config names"},
		{variable: options + "missing.conf", cause: `login.config in KAFKA_OPTS is "missing.conf": no such file`},
		{variable: options + brokers, cause: "it needs a section like: KafkaClient {"},
		{variable: options + jaas("${"+secret+"}"), cause: "has a ${NAME} that no -DNAME=VALUE in KAFKA_OPTS gives"},
		{variable: options + jaas(`" `+secret), cause: "line 7 needs ="},
		{variable: options + save(t, "KafkaClient { software.amazon.msk.auth.iam.IAMLoginModule required; };"), cause: "IAMLoginModule"},
	} {
		outcome(t, ping(t, broker, plainLogin+c.file, c.variable), c.cause, c.file+c.variable)
	}
}
