package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net/url"
	"path"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/connect"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Defaults of kafka_exporter.
const (
	exporterAddress = ":9308"
	everyName       = ".*"
	emptyName       = "^$"
)

// The flags that package connect turns into settings, with their help.
var (
	connectionSwitches = map[string]string{
		"tls.enabled":                  "connect to the brokers with TLS",
		"tls.insecure-skip-tls-verify": "take any certificate from a broker",
		"sasl.enabled":                 "log in to the brokers",
		"sasl.handshake":               "must stay true",
	}
	connectionValues = map[string]string{
		"tls.ca-file":                "a `FILE` in PEM with the authorities of the brokers' certificates (default: the system's)",
		"tls.cert-file":              "a `FILE` in PEM with the certificate to show to the brokers",
		"tls.key-file":               "a `FILE` in PEM with the key of -tls.cert-file",
		"tls.server-name":            "the `NAME` to expect in every broker's certificate (default: the broker's own)",
		"sasl.mechanism":             "the `NAME` plain, scram-sha256, scram-sha512, oauthbearer, gssapi or awsiam (default plain)",
		"sasl.username":              "the `NAME` of the user, or for oauthbearer of the client",
		"sasl.password":              "the `PASSWORD` of -sasl.username (default $SASL_USER_PASSWORD)",
		"sasl.oauthbearer-token-url": "for oauthbearer, the `URL` that gives tokens (default $SASL_OAUTHBEARER_TOKEN_URL)",
		"sasl.oauthbearer-scopes":    "for oauthbearer, the `SCOPES` to ask for, separated by commas",
		"sasl.aws-region":            "for awsiam, the cluster's `REGION` (default $AWS_REGION)",
		"sasl.service-name":          "for gssapi, the `NAME` of the brokers' service",
		"sasl.realm":                 "for gssapi, the `REALM` of -sasl.username",
		"sasl.kerberos-config-path":  "for gssapi, the `FILE` krb5.conf",
		"sasl.kerberos-auth-type":    "for gssapi, the `TYPE` keytabAuth, or userAuth for a password",
		"sasl.keytab-path":           "for gssapi, a keytab `FILE`",
	}
)

// The flags that tune kafka_exporter's own workings, and so have nothing to act on here: each broker is asked for its versions,
// metadata is read in every round, a scrape sends no request, no topic is ever created, and Kerberos never uses PA-FX-FAST.
var (
	idleSwitches = []string{"concurrent.enable", "kafka.allow-auto-topic-creation", "log.enable-sarama", "sasl.disable-PA-FX-FAST"}
	idleValues   = []string{
		"kafka.version", "refresh.metadata", "topic.workers", "group.workers", "group.metrics.timeout",
		"verbosity", "log.level", "log.format", "zookeeper.server",
	}
)

// exporterFlags are those of kafka_exporter's that mean something only once all have been read.
type exporterFlags struct {
	connection         connect.ExporterFlags
	showAll, zooKeeper bool

	serverTLS, mutualTLS                bool
	certificate, key, clientAuthorities connect.File
}

// beginsAsExporter is true if the first argument is a flag of kafka_exporter's, or a file of them.
func beginsAsExporter(args []string) bool {
	first := slices.IndexFunc(args, func(argument string) bool { return argument != "" })
	if first < 0 {
		return false
	}
	parts := flagParts.FindStringSubmatch(args[first])
	if parts == nil {
		return strings.HasPrefix(args[first], "@")
	}
	set := new(flag.FlagSet)
	new(flags).defineExporterFlags(set)
	found, _ := lookUp(set, parts[1])
	return found != nil
}

// parseExporterFlags takes a set that has the flags of watch.
func (f *flags) parseExporterFlags(set *flag.FlagSet, args []string) error {
	e := f.defineExporterFlags(set)
	err := parseAsKingpin(set, args)
	if errors.Is(err, flag.ErrHelp) {
		return err
	}
	if err == nil && e.zooKeeper {
		err = errors.New("--use.consumelag.zookeeper is not supported: kafka-otel reads only the offsets that groups commit to Kafka, so leave the flag out")
	}
	if err == nil {
		err = e.secure(&f.web)
	}
	if err != nil {
		return usageError{err}
	}
	f.overrides, f.onlyAssigned = []connect.Override{e.connection}, !e.showAll
	given := map[string]bool{}
	set.Visit(func(one *flag.Flag) { given[one.Name] = true })
	if !given["listen"] {
		f.web.addressFlag = "--web.listen-address"
	}
	if !given["group.exclude"] {
		f.filters = append(f.filters, grouplag.ExcludeGroups(emptyName))
	}
	return nil
}

func (f *flags) defineExporterFlags(set *flag.FlagSet) *exporterFlags {
	e := &exporterFlags{connection: connect.ExporterFlags{}}
	e.defineConnection(set)
	e.defineServerTLS(set)
	set.Func("web.listen-address", "the same `ADDRESS` as -listen", f.setListen)
	set.Func("web.telemetry-path", "the `PATH` of the metrics (default /metrics)", f.web.setMetricsPath)
	set.Func("kafka.labels", "labels for every series, as `NAME=VALUE,...`", f.setLabelList)
	set.BoolVar(&e.showAll, "offset.show-all", true, "have kafka_exporter's metrics also for the partitions that no member has")
	set.BoolVar(&e.zooKeeper, "use.consumelag.zookeeper", false, "must stay false")
	f.defineFilter(set, "group.filter", "include groups", everyName, grouplag.IncludeGroups)
	f.defineFilter(set, "topic.filter", "include topics", everyName, grouplag.IncludeTopics)
	f.defineFilter(set, "group.exclude", "exclude groups", "", grouplag.ExcludeGroups)
	f.defineFilter(set, "topic.exclude", "exclude topics", "", grouplag.ExcludeTopics)
	for _, name := range idleSwitches {
		set.Bool(name, false, "has no effect")
	}
	for _, name := range idleValues {
		set.String(name, "", "has no effect")
	}
	return e
}

func (e *exporterFlags) defineConnection(set *flag.FlagSet) {
	const servers = "kafka.server"
	set.Func(servers, "`HOST:PORT` of a broker; may be repeated (default: those of -config, or "+connect.ExporterBrokers+")", func(list string) error {
		e.connection[servers] = strings.Trim(e.connection[servers]+","+list, ", ")
		return nil
	})
	keep := func(name string) func(string) error {
		return func(value string) error {
			e.connection[name] = value
			return nil
		}
	}
	for name, help := range connectionSwitches {
		set.BoolFunc(name, help, keep(name))
	}
	for name, help := range connectionValues {
		set.Func(name, help, keep(name))
	}
}

func (e *exporterFlags) defineServerTLS(set *flag.FlagSet) {
	set.BoolVar(&e.serverTLS, "server.tls.enabled", false, "serve HTTPS")
	set.BoolVar(&e.mutualTLS, "server.tls.mutual-auth-enabled", false, "serve only the clients with a certificate from -server.tls.ca-file")
	define := func(file *connect.File, name, help string) {
		file.Flag = "--" + name
		set.StringVar(&file.Path, name, "", "a `FILE` in PEM with "+help)
	}
	define(&e.certificate, "server.tls.cert-file", "the web server's certificate")
	define(&e.key, "server.tls.key-file", "the key of -server.tls.cert-file")
	define(&e.clientAuthorities, "server.tls.ca-file", "the authorities of the web clients' certificates")
}

// secure reads the server's files at once, so that a mistake in them is one in the flags.
func (e *exporterFlags) secure(w *web) (err error) {
	switch {
	case !e.serverTLS:
		if e.mutualTLS || e.certificate.Path != "" {
			log.Print("warning: the flags --server.tls.* have no effect without --server.tls.enabled, so anyone is served, without TLS")
		}
		return nil
	case e.certificate.Path == "" || e.key.Path == "":
		return errors.New("--server.tls.enabled needs --server.tls.cert-file and --server.tls.key-file")
	case !e.mutualTLS:
		e.clientAuthorities.Path = ""
	case e.clientAuthorities.Path == "":
		return errors.New("--server.tls.mutual-auth-enabled needs --server.tls.ca-file")
	}
	w.tls, err = connect.ServerTLS(e.certificate, e.key, e.clientAuthorities)
	return err
}

func (w *web) setMetricsPath(text string) error {
	text = strings.TrimSpace(text)
	if plain, err := url.PathUnescape(text); err == nil { // That is how a request's path arrives.
		text = plain
	}
	if w.metricsPath = path.Clean("/" + text); w.metricsPath == "/healthz" {
		return errors.New("/healthz is the health check: choose another path")
	}
	if w.metricsPath != "/" && strings.HasSuffix(text, "/") {
		w.metricsPath += "/"
	}
	return nil
}

// defineFilter passes over the pattern idle. Charts spell that default out, and it would undo an -include flag beside it.
func (f *flags) defineFilter(set *flag.FlagSet, name, help, idle string, option func(...string) otelkafka.Option) {
	set.Func(name, help+" with a match of `REGEXP` anywhere in their name", func(pattern string) error {
		whole, err := anywhere(pattern)
		if err == nil && pattern != idle {
			f.filters = append(f.filters, option(whole))
		}
		return err
	})
}

// anywhere turns a pattern for any part of a name into one for the whole name.
func anywhere(pattern string) (string, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return "", fmt.Errorf("give a regular expression, in which .* stands for any text: %w", err)
	}
	// Written out anew, it has no \Q that is left open and would take in our bracket.
	whole := "(?-s:" + parsed.String() + ")"
	if parts := parsed.Sub; parsed.Op == syntax.OpConcat && parts[0].Op == syntax.OpBeginText && parts[len(parts)-1].Op == syntax.OpEndText {
		return whole, nil // So ^(a|b)$ still names its groups, for a cluster that lists only live ones.
	}
	return "(?s:.*)" + whole + "(?s:.*)", nil
}
