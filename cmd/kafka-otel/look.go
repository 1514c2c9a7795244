package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

const (
	// firstRoundTimeout leaves time to say, within 10 s, that the brokers cannot be reached.
	firstRoundTimeout = 9 * time.Second

	// problemLife is a little over the minute after which a cause that lasts is reported again.
	problemLife = 70 * time.Second
)

var errInterrupted = errors.New("interrupted before the cluster had answered")

// looker is the watcher of top and explain, which show what it finds and export nothing.
type looker struct {
	watcher *grouplag.Watcher
	reader  *overview.Reader
	failure error // of the first round, whose parts are among the recent errors
}

// startLooking returns once the first round has ended. The caller closes the watcher.
func startLooking(ctx context.Context, client *kgo.Client, f *flags, more ...otelkafka.Option) (*looker, error) {
	otel.SetErrorHandler(&report.Latest) // Printing errors or log lines as they come would tear the table.
	l := &looker{reader: overview.NewReader(0)}
	provider := instrument.Unlimited(newProvider(newResource(ctx), l.reader.SDK))
	opts := append(f.options(otelkafka.WithMeterProvider(provider)), otelkafka.WithLogger(slog.New(slog.DiscardHandler)))
	var err error
	if l.watcher, err = otelkgo.WatchLag(client, append(opts, more...)...); err != nil {
		return nil, usageError{err}
	}
	waiting, cancel := context.WithTimeoutCause(ctx, firstRoundTimeout, fmt.Errorf("some brokers have not answered in %v", firstRoundTimeout))
	defer cancel()
	if l.failure = l.watcher.Wait(waiting); l.failure != nil {
		noteErrors(l.failure)
	}
	return l, nil
}

// printOut prints a result once, as text or as JSON.
func printOut[Result reading | explanation](warnings []string, text string, result Result, asJSON bool) error {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "kafka-otel: warning:", warning)
	}
	if asJSON {
		encoded, err := json.MarshalIndent(result, "", "  ")
		if err != nil {
			return err
		}
		text = printableJSON(string(encoded))
	}
	_, err := fmt.Println(text)
	return err
}

// noteErrors takes the errors of a round. Some have been handled, and others would be only if they came again.
func noteErrors(round error) {
	joined, ok := round.(interface{ Unwrap() []error })
	if !ok {
		report.Latest.Handle(round)
		return
	}
	for _, err := range joined.Unwrap() {
		report.Latest.Handle(err)
	}
}

// recentErrors returns each line once, oldest first.
func recentErrors() (lines []string) {
	for _, e := range report.Latest.Since(time.Now().Add(-problemLife)) {
		if line := errorLine(e.Text); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}
