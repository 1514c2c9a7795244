// Demo shows what kafka-otel knows of a stream application, in the terminal and on a status page.
//
// By default it plays a short story on an in-process cluster. With -brokers
// and -topic it reads a topic of yours instead, and changes nothing there.
// With OTEL_EXPORTER_OTLP_ENDPOINT set it also exports there, every second.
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
