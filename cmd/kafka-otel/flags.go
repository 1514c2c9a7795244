package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/connect"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// shortestInterval keeps a slip of the unit from flooding the brokers.
const shortestInterval = 10 * time.Millisecond

type flags struct {
	brokers, config string
	interval        time.Duration
	filters, limits []otelkafka.Option
	readRecords     bool

	// Of watch and exporter. An empty listen serves nothing.
	listen       string
	perPartition bool
	owners       bool
	labels       []attribute.KeyValue // each is a string, under a name that is valid in Prometheus

	// Of exporter.
	exporter     bool // kafka_exporter's metrics are served too
	onlyAssigned bool // those leave out the partitions that no member has
	overrides    []connect.Override
	web          web

	// Of top and explain. watchFor is nil if it was not given.
	json     bool
	watchFor *time.Duration

	// Of explain.
	group string
}

func parseFlags(command string, args []string) (*flags, error) {
	f := &flags{interval: 5 * time.Second, perPartition: command == "explain", listen: "127.0.0.1:9464"}
	if command == "explain" {
		f.interval = time.Second
	}
	set := flag.NewFlagSet("kafka-otel "+command, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.Func("brokers", "`HOST:PORT` of some brokers, separated by commas (default: bootstrap.servers of -config)", func(list string) error {
		f.brokers = strings.Trim(f.brokers+","+list, ", ")
		return nil
	})
	set.StringVar(&f.config, "config", "", "a client.properties `FILE`, with brokers, TLS and SASL as Kafka's tools read them")
	set.Func("interval", "the `TIME` between rounds of requests, such as 30s or 1m (default "+f.interval.String()+")", f.setInterval)
	set.BoolVar(&f.readRecords, "read-records", true, "read a few records, to see past transaction markers and to date a backlog exactly")
	for name, option := range map[string]func(...string) otelkafka.Option{
		"include-groups": grouplag.IncludeGroups, "exclude-groups": grouplag.ExcludeGroups,
		"include-topics": grouplag.IncludeTopics, "exclude-topics": grouplag.ExcludeTopics,
	} {
		if command == "explain" && strings.HasSuffix(name, "groups") {
			continue
		}
		set.Func(name, strings.Replace(name, "-", " ", 1)+" whose whole name matches `REGEXP`; may be repeated", func(pattern string) error {
			if pattern = strings.TrimSpace(pattern); pattern != "" { // An unset variable in a script narrows nothing.
				f.filters = append(f.filters, option(pattern))
			}
			return nil
		})
	}
	set.Func("stuck-after", "how long a commit may rest while records wait: `[REGEXP=]TIME`, for all groups or those that match; may be repeated (default 5m)",
		func(text string) error { return f.addLimit(text, otelkafka.WithStuckAfter) })
	set.Func("max-delay", "how long a record may wait: `[REGEXP=]TIME`, for all groups or those that match; may be repeated (default none)",
		func(text string) error { return f.addLimit(text, otelkafka.WithMaxDelay) })
	switch command {
	case "watch":
		f.defineWatchFlags(set)
		return f, parse(set, args, nil)
	case "exporter":
		f.exporter, f.listen = true, exporterAddress
		f.defineWatchFlags(set)
		return f, f.parseExporterFlags(set, args)
	}
	set.BoolVar(&f.json, "json", false, "print once, as JSON")
	if command == "top" {
		set.Func("for", "watch for this `TIME`, such as 2m, and then print once, with the rates and forecasts that it has shown", f.setWatchFor)
		return f, parse(set, args, nil)
	}
	set.Func("for", "the `TIME` to watch the commits, such as 70s (default: up to 7s if records are late, and 45s if a backlog is being worked on)", f.setWatchFor)
	return f, parse(set, args, &f.group)
}

func (f *flags) defineWatchFlags(set *flag.FlagSet) {
	set.Func("listen", "the `ADDRESS` that serves /metrics and the status page, or off (default "+f.listen+")", f.setListen)
	set.BoolVar(&f.perPartition, "per-partition", true, "report lag for each partition, not summed per topic")
	set.BoolVar(&f.owners, "owners", true, "report the member that owns each partition")
	set.Func("label", "a label for every series, as `NAME=VALUE`, such as cluster=eu; may be repeated", f.setLabel)
}

func (f *flags) setWatchFor(text string) error {
	limit, err := parseLimit(text)
	if err != nil {
		return errors.New("give a time with its unit, such as 70s")
	}
	f.watchFor = &limit
	return nil
}

// parse takes a group's name, if one is wanted, from before, between or after the flags.
func parse(set *flag.FlagSet, args []string, group *string) error {
	err := set.Parse(args)
	named := err == nil && group != nil && set.NArg() > 0
	if named {
		*group = set.Arg(0)
		err = set.Parse(set.Args()[1:])
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		return printHelp(set)
	case err != nil:
		return usageError{fmt.Errorf("%w (see -help)", err)}
	case set.NArg() > 0 && named:
		return usageError{fmt.Errorf("%s is no flag: give one group, in quotes if its name has a space, and join brokers with commas alone", quoteWord(set.Arg(0)))}
	case set.NArg() > 0:
		return usageError{fmt.Errorf("%s is no flag: join brokers with commas alone, and see -help", quoteWord(set.Arg(0)))}
	case group != nil && !named:
		return usageError{errors.New("give the group to explain, as in: kafka-otel explain billing -brokers localhost:9092")}
	}
	return nil
}

// printHelp returns the error that ends the command with status 0.
func printHelp(set *flag.FlagSet) error {
	set.SetOutput(os.Stdout)
	set.Usage()
	return flag.ErrHelp
}

// quoteWord leaves out what follows =, which may be a password.
func quoteWord(argument string) string {
	word, _, _ := strings.Cut(argument, "=")
	return strconv.Quote(word)
}

func (f *flags) setInterval(text string) (err error) {
	text = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(text), " ", ""))
	// A large bare number is more likely milliseconds, as Kafka's settings are.
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds < 1000 {
		text += "s"
	}
	if f.interval, err = time.ParseDuration(text); err != nil || f.interval < shortestInterval || f.interval > 24*time.Hour {
		return fmt.Errorf("give a time from %v to 24h with its unit, such as 30s", shortestInterval)
	}
	return nil
}

// addLimit takes a time, or a pattern and a time. A group's name may have = in it, and a time cannot.
func (f *flags) addLimit(text string, option func(time.Duration) otelkafka.Option) error {
	if strings.TrimSpace(text) == "" { // An unset variable in a script sets nothing.
		return nil
	}
	i := strings.LastIndex(text, "=")
	limit, err := parseLimit(text[i+1:])
	switch pattern := strings.TrimSpace(text[:max(i, 0)]); {
	case err != nil:
		return err
	case i < 0:
		f.limits = append(f.limits, option(limit))
	case pattern == "":
		return errors.New("the pattern before = is empty: give the time alone for all groups")
	default:
		f.limits = append(f.limits, grouplag.ForGroups(pattern, option(limit)))
	}
	return nil
}

var leadingDays = regexp.MustCompile(`^(\d{1,4})d(.*)$`)

// parseLimit wants a unit, since a bare number may be minutes, seconds or Kafka's milliseconds.
func parseLimit(text string) (time.Duration, error) {
	text, days := strings.ToLower(strings.Join(strings.Fields(text), "")), 0
	if parts := leadingDays.FindStringSubmatch(text); parts != nil {
		days, _ = strconv.Atoi(parts[1]) // It has only digits.
		text = cmp.Or(parts[2], "0")
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit < 0 {
		return 0, errors.New("give a time with its unit, such as 25m, 26h or 8d, or a pattern and a time, such as 'nightly-.*=26h'")
	}
	return limit + time.Duration(days)*24*time.Hour, nil
}

func (f *flags) setListen(address string) error {
	address = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(address), "http://"), "/metrics"), "/")
	if address == "" || strings.EqualFold(address, "off") {
		f.listen = ""
		return nil
	}
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("give HOST:PORT, or :PORT for every interface")
	}
	f.listen = address
	return nil
}

// options are those of the lag watcher.
func (f *flags) options(provider otelkafka.Option) []otelkafka.Option {
	return slices.Concat([]otelkafka.Option{
		provider, otelkafka.WithRefreshInterval(f.interval), otelkafka.WithRecordLookups(f.readRecords), otelkafka.WithPartitionTag(f.perPartition),
		otelkafka.WithAttributes(f.labels...),
		config.OptionFunc(func(c *config.Config) { c.PropertiesFile = f.config }),
	}, f.filters, f.limits)
}
