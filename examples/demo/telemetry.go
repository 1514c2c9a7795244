package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
)

// exportPatience bounds the wait for a receiver that is down.
const exportPatience = 3 * time.Second

var fiveKIPs = []int{180, 223, 225, 1190, 1216}

type flusher interface {
	ForceFlush(ctx context.Context) error
	Shutdown(ctx context.Context) error
}

// telemetry is a provider that exports to a receiver of the demo's own.
type telemetry struct {
	option          otelkafka.Option
	sink            *otlpsink.Sink
	provider, local flusher
	received        map[string]bool // by the metric's name
}

func startTelemetry(ctx context.Context, page otlp.Option) (*telemetry, error) {
	sink, err := otlpsink.Start()
	if err != nil {
		return nil, err
	}
	t := &telemetry{sink: sink, received: map[string]bool{}}
	if err := t.startProvider(ctx, page); err != nil {
		sink.Close()
		return nil, err
	}
	return t, nil
}

func (t *telemetry) startProvider(ctx context.Context, page otlp.Option) error {
	// Each frame asks for an export, so that they keep the story's pace.
	onDemand := []otlp.Option{otlp.WithEndpoint("http://" + t.sink.Address()), otlp.WithProtocol("grpc"), otlp.WithInterval(24 * time.Hour)}
	reader, err := otlp.NewReader(ctx, onDemand...)
	if err != nil {
		return err
	}
	var exports bool
	if t.local, exports = reader.(flusher); !exports {
		return errors.New("OTEL_SDK_DISABLED or OTEL_METRICS_EXPORTER turns off the export that the demo shows")
	}
	opts := onDemand
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT") != "" {
		opts = []otlp.Option{otlp.WithInterval(time.Second)}
	}
	provider, err := otlp.NewMeterProvider(ctx, append(opts, otlp.WithReader(reader), page)...)
	if err != nil {
		return err
	}
	t.provider, t.option = provider, otelkafka.WithMeterProvider(provider)
	return nil
}

// receive exports once, and notes what the receiver got.
func (t *telemetry) receive() error {
	err := withDeadline(t.local.ForceFlush)
	for _, point := range t.sink.TakePoints() {
		t.received[point.Name] = true
	}
	return err
}

func (t *telemetry) summary() string {
	var defined, received int
	for _, m := range semconv.Catalogue() {
		if slices.Contains(fiveKIPs, m.KIP) {
			if defined++; t.received[m.Name] {
				received++
			}
		}
	}
	return fmt.Sprintf("%d metrics went out over OTLP, with %d of the %d of the five KIPs", len(t.received), received, defined)
}

func (t *telemetry) flush() {
	if err := withDeadline(t.provider.ForceFlush); err != nil {
		otel.Handle(err)
	}
}

func (t *telemetry) close() {
	defer t.sink.Close()
	if err := withDeadline(t.provider.Shutdown); err != nil {
		otel.Handle(err)
	}
}

func withDeadline(f func(ctx context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), exportPatience)
	defer cancel()
	return f(ctx)
}
