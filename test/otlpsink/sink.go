// Package otlpsink is an OTLP receiver on loopback, for the demo and for tests.
package otlpsink

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	collector "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // Exporters may compress.
	"google.golang.org/grpc/metadata"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
)

// Request is one export request.
type Request struct {
	Points   otelkafkatest.Points
	Resource attribute.Set
	Headers  metadata.MD
}

// Sink receives metrics over gRPC, with gRPC's default limit of 4 MiB a request.
type Sink struct {
	collector.UnimplementedMetricsServiceServer
	server  *grpc.Server
	address string

	mu       sync.Mutex
	requests []Request
}

// Start listens on a free port.
func Start(opts ...grpc.ServerOption) (*Sink, error) { return StartAt("127.0.0.1:0", opts...) }

// StartAt listens on address.
func StartAt(address string, opts ...grpc.ServerOption) (*Sink, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("start the OTLP receiver: %w", err)
	}
	s := &Sink{server: grpc.NewServer(opts...), address: listener.Addr().String()}
	collector.RegisterMetricsServiceServer(s.server, s)
	go func() { _ = s.server.Serve(listener) }() // It ends with Close.
	return s, nil
}

// Address returns host:port.
func (s *Sink) Address() string { return s.address }

// Close stops the receiver.
func (s *Sink) Close() { s.server.Stop() }

// Export implements the OTLP service.
func (s *Sink) Export(ctx context.Context, req *collector.ExportMetricsServiceRequest) (*collector.ExportMetricsServiceResponse, error) {
	request := Decode(req)
	request.Headers, _ = metadata.FromIncomingContext(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	return &collector.ExportMetricsServiceResponse{}, nil
}

// Take returns the requests since the last Take.
func (s *Sink) Take() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// TakePoints returns the points of the requests since the last Take.
func (s *Sink) TakePoints() otelkafkatest.Points {
	var points otelkafkatest.Points
	for _, request := range s.Take() {
		points = append(points, request.Points...)
	}
	return points.Sorted()
}

// Decode flattens a request.
func Decode(req *collector.ExportMetricsServiceRequest) Request {
	var request Request
	for _, resource := range req.GetResourceMetrics() {
		request.Resource = tags(resource.GetResource().GetAttributes())
		for _, scope := range resource.GetScopeMetrics() {
			for _, m := range scope.GetMetrics() {
				request.Points = appendPoints(request.Points, scope.GetScope().GetName(), m)
			}
		}
	}
	return request
}

func appendPoints(points otelkafkatest.Points, scope string, m *metrics.Metric) otelkafkatest.Points {
	p := otelkafkatest.Point{Scope: scope, Name: m.GetName(), Unit: m.GetUnit()}
	for _, n := range slices.Concat(m.GetGauge().GetDataPoints(), m.GetSum().GetDataPoints()) {
		p.Tags, p.Value = tags(n.GetAttributes()), n.GetAsDouble()+float64(n.GetAsInt())
		points = append(points, p)
	}
	for _, h := range m.GetHistogram().GetDataPoints() {
		p.Tags, p.Value, p.Count = tags(h.GetAttributes()), h.GetSum(), h.GetCount()
		points = append(points, p)
	}
	return points
}

func tags(attributes []*common.KeyValue) attribute.Set {
	pairs := make([]attribute.KeyValue, len(attributes))
	for i, kv := range attributes {
		pairs[i] = attribute.String(kv.GetKey(), kv.GetValue().GetStringValue())
	}
	return attribute.NewSet(pairs...)
}
