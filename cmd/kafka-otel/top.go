package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"golang.org/x/term"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// firstRoundTimeout leaves time to say, within 10 s, that the brokers cannot be reached.
const firstRoundTimeout = 9 * time.Second

func top(ctx context.Context, client *kgo.Client, f *flags) error {
	recent := new(problems)
	otel.SetErrorHandler(recent) // Printing them as they come would tear the table.
	reader := sdkmetric.NewManualReader()
	watcher, err := otelkgo.WatchLag(client, f.options(otelkafka.WithMeterProvider(newProvider(ctx, reader)))...)
	if err != nil {
		return usageError{err}
	}
	defer watcher.Close()

	waiting, cancel := context.WithTimeoutCause(ctx, firstRoundTimeout, fmt.Errorf("some brokers have not answered in %v", firstRoundTimeout))
	defer cancel()
	failure := watcher.Wait(waiting)
	live := !f.json && term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb"
	if ctx.Err() != nil {
		if live {
			return nil
		}
		return errors.New("interrupted before the cluster had answered")
	}
	first, err := read(ctx, reader)
	if err != nil {
		return err
	}
	if failure != nil {
		recent.note(failure)
		first.Problems = recent.lines()
		if len(first.Groups) == 0 { // An empty table would say that there are no groups.
			return errors.New(first.Problems[0])
		}
	}
	if live {
		return show(ctx, reader, recent, f.interval)
	}
	return printOnce(first, f.json)
}

func printOnce(r reading, asJSON bool) error {
	for _, problem := range r.Problems {
		fmt.Fprintln(os.Stderr, "kafka-otel: warning:", problem)
	}
	text := strings.Join(table(r.Groups, nil, 0), "\n")
	if asJSON {
		encoded, err := json.MarshalIndent(r, "", "  ")
		if err != nil {
			return err
		}
		text = printableJSON(string(encoded))
	}
	_, err := fmt.Println(text)
	return err
}

// problemLife is a little over the minute after which a cause that lasts is reported again.
const problemLife = 70 * time.Second

// problems is the recent background errors, oldest first. Any goroutine may add to it.
type problems struct {
	mu  sync.Mutex
	all []problem
}

type problem struct {
	line string
	at   time.Time
}

// Handle implements [otel.ErrorHandler].
func (p *problems) Handle(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := errorLine(err)
	if i := slices.IndexFunc(p.all, func(known problem) bool { return known.line == line }); i >= 0 {
		p.all[i].at = time.Now()
	} else {
		p.all = append(p.all, problem{line, time.Now()})
	}
}

// note takes the errors of a round. Some have been handled, and others would be only if they came again.
func (p *problems) note(round error) {
	joined, ok := round.(interface{ Unwrap() []error })
	if !ok {
		p.Handle(round)
		return
	}
	for _, err := range joined.Unwrap() {
		p.Handle(err)
	}
}

func (p *problems) lines() (lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = slices.DeleteFunc(p.all, func(old problem) bool { return time.Since(old.at) > problemLife })
	for _, recent := range p.all {
		lines = append(lines, recent.line)
	}
	return lines
}
