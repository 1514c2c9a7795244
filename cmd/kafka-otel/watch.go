package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/exporter"
	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/scrape"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/status"
)

// stopTimeout bounds the last export, whose receiver may be down.
const stopTimeout = 3 * time.Second

// watch exports until ctx ends. A cluster that is away is logged, and is no reason to stop.
func watch(ctx context.Context, client *kgo.Client, f *flags) error {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		report.Latest.Handle(err) // The page then has the exporter's errors too.
		log.Print(errorLine(err.Error()))
	}))
	readers, err := otlpReaders(ctx)
	if err != nil {
		return usageError{err}
	}
	page := status.New()
	if f.listen != "" {
		readers = append(readers, page.Reader())
	} else if len(readers) == 0 {
		return usageError{errors.New("-listen is off, and there is no export over OTLP: set OTEL_EXPORTER_OTLP_ENDPOINT")}
	}
	collectGarbageSooner()
	service := newResource(ctx)
	sdk := newProvider(service, readers...)
	provider := instrument.Unlimited(scrape.NewProvider(sdk))
	to := otelkafka.WithMeterProvider(provider)
	lag, err := otelkgo.WatchLag(client, append(f.options(to), grouplag.WithOwners(f.owners))...)
	if err != nil {
		return usageError{err}
	}
	defer lag.Close()
	groups, err := otelkgo.WatchGroups(client, to, otelkafka.WithRefreshInterval(f.interval), otelkafka.WithAttributes(f.labels...))
	if err != nil {
		return err
	}
	defer groups.Close()

	more := []func(*scrape.Page){scrape.TargetInfo(append(service.Attributes(), f.labels...))}
	if f.exporter && f.listen != "" {
		theirs, err := exporter.Start(client, lag, f.onlyAssigned, f.options(to))
		if err != nil {
			return err
		}
		defer theirs.Close()
		more = append(more, theirs.AddTo)
	}
	if f.listen == "" {
		<-ctx.Done()
	} else if err := serve(ctx, f, scrape.NewHandler(provider, more...), page); err != nil {
		return err
	}
	// Before the watchers close, so that the last export has their values.
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := sdk.Shutdown(stopping); err != nil {
		otel.Handle(err)
	}
	return nil
}
