// Command kafka-otel shows how far behind every group of a Kafka cluster is,
// whether or not its consumers are alive. It only reads. See docs/watcher.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/connect"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

const usage = `Usage:
  kafka-otel watch -brokers HOST:PORT,...           export every group's lag to Prometheus and OTLP
  kafka-otel exporter --kafka.server=HOST:PORT      the same, with kafka_exporter's flags and metrics
  kafka-otel top -brokers HOST:PORT,...             show the groups, worst first
  kafka-otel explain GROUP -brokers HOST:PORT,...   say what is wrong with one, and what to do
  kafka-otel version

Add -help to a command for its flags.
`

// usageError is a mistake in the flags or settings, which trying again does not mend.
type usageError struct{ error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	err := run(ctx, withCommand(os.Args[0], os.Args[1:]))
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return
	}
	fmt.Fprintln(os.Stderr, "kafka-otel:", errorLine(err.Error()))
	if _, misused := errors.AsType[usageError](err); misused {
		os.Exit(2)
	}
	os.Exit(1)
}

func printVersion() { fmt.Println("kafka-otel", otelkafka.Version()) }

// withCommand puts exporter first if the program was started as kafka_exporter is, so that a new image needs no new arguments.
func withCommand(program string, args []string) []string {
	if strings.TrimSuffix(filepath.Base(program), ".exe") == "kafka_exporter" || beginsAsExporter(args) {
		return append([]string{"exporter"}, args...)
	}
	return args
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return usageError{errors.New("give a command: watch, exporter, top or explain (see -help)")}
	}
	var command func(context.Context, *kgo.Client, *flags) error
	switch strings.TrimLeft(args[0], "-") {
	case "watch", "exporter":
		command = watch
	case "top":
		command = top
	case "explain":
		command = explain
	case "version":
		printVersion()
		return nil
	case "help", "h":
		fmt.Print(usage)
		return nil
	default:
		return usageError{fmt.Errorf("%s is no command: give watch, exporter, top or explain first (see -help)", quoteWord(args[0]))}
	}
	f, err := parseFlags(strings.TrimLeft(args[0], "-"), args[1:])
	if err != nil {
		return err
	}
	opts, err := connect.Options(f.config, os.Environ(), f.brokers, f.overrides...)
	if err != nil {
		return usageError{err}
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return usageError{err}
	}
	defer client.Close()
	return command(ctx, client, f)
}
