//go:build integration

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const (
	krb5Module = "com.sun.security.auth.module.Krb5LoginModule required"
	gssapi     = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=GSSAPI\nsasl.kerberos.service.name=kafka\n"
	withJAAS   = gssapi + "sasl.jaas.config=" + krb5Module

	briefLife = 5 * time.Second
)

// kdc is MIT's, on loopback.
type kdc struct {
	dir, address string
	environment  []string // of its programs
}

func startKDC(t *testing.T, dir, realm string) kdc {
	for _, program := range []string{"krb5kdc", "kdb5_util", "kadmin.local", "kinit", "ktutil"} {
		require.NoError(t, need(program, "Debian's krb5-kdc, krb5-admin-server and krb5-user"))
	}
	address := testkit.Must(freeAddresses(1))(t)[0]
	k := kdc{dir, address, []string{"KRB5_CONFIG=" + dir + "/krb5.conf", "KRB5_KDC_PROFILE=" + dir + "/kdc.conf", "KRB5RCACHEDIR=" + dir}}
	// Packages that are only unpacked have their libraries beside their programs.
	var modules string
	usr := filepath.Dir(filepath.Dir(testkit.Must(exec.LookPath("krb5kdc"))(t)))
	if libraries, _ := filepath.Glob(usr + "/lib/*/krb5"); len(libraries) == 1 {
		k.environment, modules = append(k.environment, "LD_LIBRARY_PATH="+filepath.Dir(libraries[0])), "db_module_dir = "+libraries[0]+"/plugins/kdb"
	}
	require.NoError(t, os.Mkdir(dir+"/krb5.conf.d", 0o700))
	for name, text := range map[string]string{
		"krb5.conf": `includedir DIR/krb5.conf.d/
[libdefaults]
  default_realm = REALM
  dns_lookup_kdc = false
  dns_lookup_realm = false`,
		"krb5.conf.d/realm": "[realms]\nREALM = {\n  kdc = " + address + "\n}",
		"kdc.conf": `[realms]
REALM = {
  kdc_listen = ` + address + `
  kdc_tcp_listen = ` + address + `
  database_name = DIR/principals
  key_stash_file = DIR/stash
  default_principal_flags = +preauth
}
[logging]
  default = FILE:DIR/kdc.log
[dbmodules]
` + modules,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.NewReplacer("DIR", dir, "REALM", realm).Replace(text)+"\n"), 0o600))
	}
	k.run(t, "kdb5_util create -s -P master")
	server := k.command(t, "krb5kdc -n")
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The end of the test kills it.
	testkit.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, 1, k.logged("commencing operation")) })
	return k
}

func (k kdc) command(t *testing.T, line string) *exec.Cmd {
	words := strings.Fields(line)
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env = k.dir, k.environment
	return cmd
}

func (k kdc) run(t *testing.T, lines ...string) {
	for _, line := range lines {
		output, err := k.command(t, line).CombinedOutput()
		require.NoError(t, err, "%s: %s", line, output)
	}
}

// addWithKeytab makes a principal, and the file NAME.keytab.
func (k kdc) addWithKeytab(t *testing.T, name, principal, options string) {
	k.run(t, "kadmin.local addprinc -randkey "+options+" "+principal, "kadmin.local ktadd -k "+name+".keytab "+principal)
}

// logged counts the lines of the KDC's log that match.
func (k kdc) logged(pattern string) int {
	log, _ := os.ReadFile(k.dir + "/kdc.log") // It is missing at first.
	return len(regexp.MustCompile(pattern).FindAll(log, -1))
}

func (k kdc) logins(principal string) int {
	return k.logged(`AS_REQ .* ISSUE: .* ` + principal + `@EXAMPLE.TEST for krbtgt`)
}

// kerberized is a broker whose listener login takes GSSAPI, and wants it again every two seconds.
type kerberized struct {
	connecting
	kdc  kdc
	conf string // the system property that names krb5.conf
}

func TestKerberos(t *testing.T) {
	c := connecting{dir: t.TempDir(), program: testkit.BuildCommand(t)}
	k := kerberized{c, startKDC(t, c.dir, "EXAMPLE.TEST"), "java.security.krb5.conf=" + c.dir + "/krb5.conf"}
	k.kdc.addWithKeytab(t, "broker", "kafka/localhost", "")
	k.kdc.addWithKeytab(t, "app", "app/host.example.test", "")
	k.kdc.run(t, "kadmin.local addprinc -pw hunter2 ada")

	t.Setenv("JAVA_TOOL_OPTIONS", "-D"+k.conf)
	address := testkit.Must(freeAddresses(1))(t)[0]
	k.login = strings.Replace(address, "127.0.0.1", "localhost", 1)
	broker := testkit.Must(startKafka(1, func(broker, controller string) string {
		return fmt.Sprintf(`listeners=PLAINTEXT://%s,CONTROLLER://%s,SASL_PLAINTEXT://%s
advertised.listeners=PLAINTEXT://%[1]s,SASL_PLAINTEXT://%[4]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT
sasl.kerberos.service.name=kafka
sasl.kerberos.principal.to.local.rules=RULE:[1:$1],RULE:[2:$1]
connections.max.reauth.ms=2000
listener.name.sasl_plaintext.gssapi.sasl.jaas.config=%[5]s useKeyTab=true storeKey=true keyTab="%[6]s/broker.keytab" principal="kafka/localhost";
`, broker, controller, address, k.login, krb5Module, k.dir)
	}))(t)
	t.Cleanup(broker.stop)
	k.plain, k.java = broker.brokers[0], testkit.Must(startJava("Connect"))(t)
	t.Cleanup(k.java.stop)

	t.Run("keytab", k.keytab)
	t.Run("ticket cache", k.ticketCache)
	t.Run("password", k.password)
	t.Run("a user of another realm", k.otherRealm)
	t.Run("mistakes", k.mistakes)
	t.Run("watch outlives its tickets and its key", k.outlivesTickets)
	t.Run("watch takes up a renewed cache", k.renewedCache)
}

const appsKeytab = ` useKeyTab=true storeKey=true keyTab="DIR/app.keytab" principal="app/host.example.test@EXAMPLE.TEST"`

func (k kerberized) keytab(t *testing.T) {
	k.bothConnect(t, k.login, withJAAS+appsKeytab+";", k.conf)
	jaas := k.save(t, "KafkaClient { "+krb5Module+strings.Replace(appsKeytab, "@EXAMPLE.TEST", "", 1)+" serviceName=kafka; };")
	k.bothConnect(t, k.login, "security.protocol=SASL_PLAINTEXT", k.conf, "java.security.auth.login.config="+jaas)
	// The KDC does not know the broker by its address.
	k.bothConnect(t, strings.Replace(k.login, "localhost", "127.0.0.1", 1), withJAAS+appsKeytab+";", k.conf)

	before := k.kdc.logins("app/host.example.test")
	k.weConnect(t, k.login, gssapi+"sasl.kerberos.principal=app/host.example.test\nsasl.kerberos.keytab=DIR/app.keytab\n"+k.conf)
	assert.Equal(t, before+1, k.kdc.logins("app/host.example.test"), "for all the connections")

	// The KDC prefers a type of key that this keytab does not have.
	k.kdc.run(t, "kadmin.local addprinc -pw hunter2 -e aes256-cts,aes128-cts narrow")
	tool := k.kdc.command(t, "ktutil")
	tool.Stdin = strings.NewReader("addent -password -p narrow -k 1 -e aes128-cts\nhunter2\nwkt narrow.keytab\n")
	require.NoError(t, tool.Run())
	k.bothConnect(t, k.login, withJAAS+` useKeyTab=true keyTab="DIR/narrow.keytab" principal=narrow;`, k.conf)
}

func (k kerberized) ticketCache(t *testing.T) {
	k.kdc.run(t, "kinit -c app.cache -kt app.keytab app/host.example.test")
	k.bothConnect(t, k.login, withJAAS+` useTicketCache=true ticketCache="DIR/app.cache";`, k.conf)

	top := exec.CommandContext(t.Context(), k.program, "top", "-brokers", k.login, "-config", k.save(t, withJAAS+" useTicketCache=true;"))
	top.Env = []string{"KRB5_CONFIG=" + k.dir + "/krb5.conf", "KRB5CCNAME=FILE:" + k.dir + "/app.cache"}
	assert.Regexp(t, `^GROUP .*\n$`, string(testkit.Must(top.CombinedOutput())(t)))
}

func (k kerberized) password(t *testing.T) {
	k.weConnect(t, k.login, gssapi+"sasl.kerberos.principal=ada\nsasl.password=hunter2", k.conf)
}

func (k kerberized) otherRealm(t *testing.T) {
	const trust = "kadmin.local addprinc -pw shared krbtgt/EXAMPLE.TEST@USERS.TEST"
	users := startKDC(t, t.TempDir(), "USERS.TEST")
	users.run(t, trust, "kadmin.local addprinc -pw hunter2 grace")
	k.kdc.run(t, trust)
	conf := k.save(t, "include DIR/krb5.conf\n[realms]\nUSERS.TEST = {\nkdc = "+users.address+"\n}\n[domain_realm]\nlocalhost = EXAMPLE.TEST")
	k.weConnect(t, k.login, gssapi+"sasl.kerberos.principal=grace@USERS.TEST\nsasl.password=hunter2", "java.security.krb5.conf="+conf)
}

func (k kerberized) mistakes(t *testing.T) {
	k.kdc.addWithKeytab(t, "stale", "stale", "")
	k.kdc.run(t, "kinit -c stale.cache -kt stale.keytab stale", "kadmin.local cpw -randkey stale")
	silent := k.save(t, "[libdefaults]\ndns_lookup_kdc=false\n[realms]\nEXAMPLE.TEST = {\nkdc = "+testkit.Must(freeAddresses(1))(t)[0]+"\n}")
	const ada = gssapi + "sasl.kerberos.principal=ada@EXAMPLE.TEST\nsasl.password=hunter2"
	for _, m := range []struct{ file, cause string }{
		{withJAAS + ` useKeyTab=true keyTab="DIR/stale.keytab" principal=stale;`, `for stale@EXAMPLE.TEST: check the principal and keyTab in the JAAS login: .*KDC_ERR_PREAUTH_FAILED`},
		{ada + "2", `for ada@EXAMPLE.TEST: check the principal and sasl.password: .*KDC_ERR_PREAUTH_FAILED`},
		{ada + "\nsasl.kerberos.principal=nobody", `for nobody@EXAMPLE.TEST: .*KDC_ERR_C_PRINCIPAL_UNKNOWN`},
		{ada + "\nsasl.kerberos.service.name=other", `to other/localhost: check sasl.kerberos.service.name .*KDC_ERR_S_PRINCIPAL_UNKNOWN`},
		{ada + "\njava.security.krb5.conf=" + silent, `no KDC answers, so check the realm's kdc in krb5.conf`},
		{withJAAS + ` useTicketCache=true ticketCache="DIR/stale.cache" principal=ada;`, `its tickets are for "stale@EXAMPLE.TEST", and principal in the JAAS login names another`},
	} {
		output, err := k.top(t, k.login, m.file, k.conf)
		require.Error(t, err, m.file)
		assert.Regexp(t, `^kafka-otel: .*`+m.cause+`.*\n$`, output)
	}
	assert.Equal(t, 1, k.kdc.logged(`PREAUTH_FAILED: ada@`), "each counts towards locking the account")
}

// watch returns a check that the watcher still sees what happens.
func (k kerberized) watch(t *testing.T, file string) (_ testkit.Watching, follows func()) {
	s := suite.NewScene(t, kgodriver.Adapter(), suite.Connect(t, []string{k.plain}))
	partition, committed := s.Log(10), int64(0)
	cmd := exec.CommandContext(t.Context(), k.program, "watch", "-interval", "1s", "-brokers", k.login, "-config", k.save(t, file+"\n"+k.conf))
	cmd.Env = []string{}
	w := testkit.StartWatch(t, cmd)
	return w, func() {
		committed++
		s.Commit(s.Group, partition, committed)
		line := fmt.Sprintf(`group_lag{client_id="kafka-otel",group_id=%q,partition="0",topic=%q} %d`+"\n", s.Group, partition.Topic, 10-committed)
		testkit.Eventually(t, func(t *assert.CollectT) { assert.Contains(t, w.Scrape(t), line, w.Log) })
	}
}

func (k kerberized) outlivesTickets(t *testing.T) {
	k.kdc.addWithKeytab(t, "brief", "brief", "-maxlife "+briefLife.String())
	began := time.Now()
	w, follows := k.watch(t, withJAAS+` useKeyTab=true keyTab="DIR/brief.keytab" principal=brief;`)
	twoMoreTickets := func() {
		wanted := k.kdc.logins("brief") + 2
		testkit.Eventually(t, func(t *assert.CollectT) { assert.GreaterOrEqual(t, k.kdc.logins("brief"), wanted, w.Log) })
		follows()
	}
	follows()
	twoMoreTickets()
	assert.NotContains(t, w.Log.String(), "login")
	// A ticket's end is in whole seconds, so it may be one short.
	assert.LessOrEqual(t, k.kdc.logins("brief"), 1+int(time.Since(began)/((briefLife-time.Second)*4/5)))

	k.kdc.run(t, "kadmin.local ktadd -k brief.keytab brief") // That makes a new key.
	twoMoreTickets()
}

func (k kerberized) renewedCache(t *testing.T) {
	const kinit = "kinit -c brief.cache -kt app.keytab app/host.example.test -l "
	k.kdc.run(t, kinit+briefLife.String())
	w, follows := k.watch(t, withJAAS+` useTicketCache=true ticketCache="DIR/brief.cache";`)
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.Regexp(t, `ticketCache in the JAAS login.*: its ticket expired at \S+: run kinit`, w.Log.String())
	})
	k.kdc.run(t, kinit+"1h")
	follows()
}
