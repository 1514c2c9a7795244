// Demo shows kafka-otel's metrics as an OTLP receiver gets them.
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
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	s, err := parseFlags(args, stdout)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	status = 2
	if err == nil {
		status, err = 1, run(ctx, s, newScreen(stdout))
	}
	if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return 0
	}
	_, _ = fmt.Fprintln(stderr, "demo:", strings.ReplaceAll(err.Error(), "\n", "; "))
	return status
}

// application is what the demo measures. It runs until it is closed.
type application interface{ Close() }

func run(ctx context.Context, s settings, screen *screen) error {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { screen.say("warning: " + err.Error()) }))
	otel.SetLogger(logr.Discard()) // The SDK complains of endpoints that package otlp completes.
	telemetry, err := startTelemetry(ctx)
	if err != nil {
		return err
	}
	defer telemetry.close()

	var app application
	frame := time.Second
	if len(s.brokers) > 0 {
		app, err = readTopic(ctx, s, telemetry.option, screen.say)
	} else {
		frame = min(frame, s.duration/storyBeats)
		app, err = playStory(ctx, s.duration/storyBeats, telemetry.option, screen.say)
	}
	if err != nil {
		return err
	}
	defer app.Close()
	defer telemetry.flush() // Gauges end with the application, so they go out first.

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
		points, err := telemetry.receive()
		if err != nil {
			return err
		}
		screen.show(points)
	}
	return nil
}
