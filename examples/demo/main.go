// Demo shows what kafka-otel knows of a stream application, in the terminal and on a status page.
//
//	go run ./examples/demo
//
// It starts an in-process cluster and plays a story of 30 seconds, which -duration 2m slows down. The service billing
// reads orders on three threads, and writes invoices and a changelog. The service shipping reads the invoices. A lag
// watcher and a three-node hashicorp/raft controller run beside them. To fit the story, a step counts as stuck after
// 5 seconds instead of 5 minutes.
//
//	Second  What happens                           Where to look
//	0       A thread restores its state            The first lines, which say what is wrong
//	5       A thread is slow to give up a task     listener: running-ms, and then revoked-ms
//	10      A thread is evicted from the group     listener: lost-ms
//	12      A worker gets stuck on one order       The first lines name its offset and its line of code.
//	                                               worker: uncommitted and in-process-s grow while lag stays 0
//	14      A thread stops polling, and retention  consumer: loss-in-s runs down to 0, and expired then counts
//	        deletes records that it has not read   what was lost
//	19      The controller gets stuck on an event  raft: idle falls to 0
//	21      The service shipping dies              Its consumer row ends, and its outside row goes on
//
// The demo prints the address of its status page, which listens on loopback until the demo ends. The terminal shows
// the same values. A "-" is an absent value, and the latency of a callback that has ended is the maximum in the window.
//
// The metrics also go over OTLP to a receiver in the process, and the last line counts those that arrived.
// With OTEL_EXPORTER_OTLP_ENDPOINT set, they go to that address too, every second.
//
// # Read your own topic
//
//	go run ./examples/demo -brokers localhost:9092 -topic orders -duration 2m
//
// This reads an existing topic from its start in a new group, without TLS or SASL. It writes no record, commits no
// offset and changes no topic. With -duration 0 it runs until Ctrl-C.
//
// Ctrl-C flushes the metrics and exits with status 0. Unreachable brokers or a missing topic give status 1, and bad
// flags give status 2.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) (exit int) {
	s, err := parseFlags(args, stdout)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	exit = 2
	if err == nil {
		exit, err = 1, run(ctx, s, newScreen(stdout))
	}
	if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return 0
	}
	_, _ = fmt.Fprintln(stderr, "demo:", strings.ReplaceAll(err.Error(), "\n", "; "))
	return exit
}

// application is what the demo measures. It runs until it is closed.
type application interface{ Close() }

func run(ctx context.Context, s settings, screen *screen) error {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { screen.say("warning: " + err.Error()) }))
	otel.SetLogger(logr.Discard())                 // The SDK complains of endpoints that package otlp completes.
	slog.SetDefault(slog.New(slog.DiscardHandler)) // The screen has each problem, and log lines would tear it.
	beat := s.duration / storyBeats
	page, err := servePage(ctx)
	if err != nil {
		return err
	}
	defer page.close()
	telemetry, err := startTelemetry(ctx, otlp.WithReader(page.Reader()))
	if err != nil {
		return err
	}
	defer telemetry.close()

	var app application
	frame := time.Second
	if len(s.brokers) > 0 {
		app, err = readTopic(ctx, s, telemetry.option, screen.say)
	} else {
		frame = min(frame, beat)
		app, err = playStory(ctx, beat, telemetry.option, screen.say)
	}
	if err != nil {
		return err
	}
	defer app.Close()
	defer telemetry.flush() // Gauges end with the application, so they go out first.
	screen.pin("the status page is at " + page.url)

	if s.duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.duration)
		defer cancel()
	}
	frames := time.NewTicker(frame)
	defer frames.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-frames.C:
		}
		reading, err := page.read(context.WithoutCancel(ctx))
		if err := errors.Join(err, telemetry.receive()); err != nil {
			return err
		}
		screen.show(reading)
	}
	screen.say(telemetry.summary())
	return nil
}
