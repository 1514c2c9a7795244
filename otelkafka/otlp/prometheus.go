package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

// scraped is a Prometheus exporter with the server that it is scraped through.
type scraped struct {
	sdkmetric.Reader
	server   *http.Server
	listener net.Listener
}

func newScraped(ctx context.Context) (sdkmetric.Reader, error) {
	registry := prometheus.NewRegistry() // The default one is the application's.
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(registry))
	if err != nil {
		return nil, err
	}
	host := cmp.Or(strings.Trim(variable("OTEL_EXPORTER_PROMETHEUS_HOST").value, "[]"), "localhost")
	port := variable("OTEL_EXPORTER_PROMETHEUS_PORT").number("the port", 0, 9464)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, strconv.FormatInt(port, 10)))
	if err != nil {
		return nil, fmt.Errorf("serve Prometheus at OTEL_EXPORTER_PROMETHEUS_HOST and _PORT: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			otel.Handle(fmt.Errorf("kafka-otel: otlp: serve Prometheus: %w", err))
		}
	}()
	return scraped{exporter, server, listener}, nil
}

func (s scraped) Shutdown(ctx context.Context) error {
	err := s.server.Close()
	_ = s.listener.Close() // The server has done so, unless it had yet to start.
	return errors.Join(err, s.Reader.Shutdown(ctx))
}
