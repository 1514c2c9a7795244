package main

import (
	"context"
	"errors"
	"os"
	"time"

	"go.opentelemetry.io/otel"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/otelkafka/otlp"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
)

// exportPatience bounds the wait for a receiver that is down.
const exportPatience = 3 * time.Second

type flusher interface {
	ForceFlush(ctx context.Context) error
	Shutdown(ctx context.Context) error
}

// telemetry is a provider that exports to a receiver of the demo's own.
type telemetry struct {
	option          otelkafka.Option
	sink            *otlpsink.Sink
	provider, local flusher
}

func startTelemetry(ctx context.Context) (*telemetry, error) {
	sink, err := otlpsink.Start()
	if err != nil {
		return nil, err
	}
	t := &telemetry{sink: sink}
	if err := t.startProvider(ctx); err != nil {
		sink.Close()
		return nil, err
	}
	return t, nil
}

func (t *telemetry) startProvider(ctx context.Context) error {
	// Each frame asks for its own export, so that it never shows half of one.
	onDemand := []otlp.Option{otlp.WithEndpoint("http://" + t.sink.Address()), otlp.WithProtocol("grpc"), otlp.WithInterval(24 * time.Hour)}
	reader, err := otlp.NewReader(ctx, onDemand...)
	if err != nil {
		return err
	}
	var exports bool
	if t.local, exports = reader.(flusher); !exports {
		return errors.New("OTEL_SDK_DISABLED or OTEL_METRICS_EXPORTER turns export off, so there is nothing to show")
	}
	opts := onDemand
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT") != "" {
		opts = []otlp.Option{otlp.WithInterval(time.Second)}
	}
	provider, err := otlp.NewMeterProvider(ctx, append(opts, otlp.WithReader(reader))...)
	if err != nil {
		return err
	}
	t.provider, t.option = provider, otelkafka.WithMeterProvider(provider)
	return nil
}

// receive exports once, and returns what the receiver got.
func (t *telemetry) receive() (otelkafkatest.Points, error) {
	err := withDeadline(t.local.ForceFlush)
	return t.sink.TakePoints(), err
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
