package otlp

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"google.golang.org/grpc/credentials/insecure"
)

// destination is where and how to export.
type destination struct {
	http      bool
	address   string // a URL for HTTP, a target for gRPC
	plaintext bool
}

func findDestination(s settings) (destination, error) {
	protocol, endpoint := exporterVariable("PROTOCOL"), exporterVariable("ENDPOINT")
	if s.protocol != "" {
		protocol = setting{"WithProtocol", s.protocol}
	}
	if s.endpoint != "" {
		endpoint = setting{"WithEndpoint", strings.TrimSpace(s.endpoint)}
	}
	if endpoint.value == "" {
		endpoint.value = "localhost"
	}
	http := protocol.is("http/protobuf") || protocol.is("http")
	switch {
	case http || protocol.value == "" || protocol.is("grpc"):
	case s.protocol != "":
		return destination{}, protocol.reject("give grpc or http/protobuf")
	case protocol.is("http/json"):
		http = true // The same port takes both.
		protocol.warn("http/protobuf is used instead")
	default:
		protocol.warn("it is ignored: give grpc or http/protobuf")
	}
	if http {
		return overHTTP(endpoint)
	}
	if unix := strings.HasPrefix(endpoint.value, "unix:"); unix || strings.HasPrefix(endpoint.value, "dns:/") {
		plaintext, chosen := chosenSecurity()
		return destination{address: endpoint.value, plaintext: plaintext || !chosen && unix}, nil
	}
	// gRPC takes no path, so one shows an endpoint that was written for SDKs whose default is HTTP.
	if _, path, _ := strings.Cut(strings.Replace(endpoint.value, "://", "", 1), "/"); strings.Trim(path, "/") != "" {
		if !protocol.is("grpc") {
			return overHTTP(endpoint)
		}
		endpoint.warn("gRPC takes no path, so it is ignored: remove it, or set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
	}
	return overGRPC(endpoint)
}

func overGRPC(endpoint setting) (destination, error) {
	u, err := parseEndpoint(endpoint, false)
	if err != nil {
		return destination{}, err
	}
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	return destination{address: net.JoinHostPort(u.Hostname(), port), plaintext: u.Scheme == "http"}, nil
}

func overHTTP(endpoint setting) (destination, error) {
	u, err := parseEndpoint(endpoint, true)
	if err != nil {
		return destination{}, err
	}
	// Only the variable for metrics names a whole URL, but people mix the two up.
	const path = "/v1/metrics"
	if trimmed := strings.TrimRight(u.Path, "/"); strings.HasSuffix(trimmed, path) {
		u.Path = trimmed
	} else if !strings.Contains(endpoint.name, "_METRICS_") || u.Path == "" {
		u = u.JoinPath(path)
	}
	return destination{http: true, address: u.String(), plaintext: u.Scheme == "http"}, nil
}

// parseEndpoint completes an endpoint that has no scheme. It gets TLS, unless
// it is on this machine or the environment says otherwise.
func parseEndpoint(endpoint setting, http bool) (*url.URL, error) {
	text, hasScheme := endpoint.value, strings.Contains(endpoint.value, "://")
	if !hasScheme {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, endpoint.reject("give a URL such as http://localhost:4317 or https://collector.example:4317")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, endpoint.reject("the port must be from 1 to 65535")
	}
	if hasScheme {
		return u, nil
	}
	if plaintext, chosen := chosenSecurity(); !plaintext && (chosen || !isLoopback(u.Hostname())) {
		u.Scheme = "https"
	}
	if u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), map[bool]string{false: "4317", true: "4318"}[http])
	}
	return u, nil
}

// chosenSecurity is what the environment says about TLS, apart from a scheme.
func chosenSecurity() (plaintext, chosen bool) {
	if flag := exporterVariable("INSECURE"); flag.value != "" {
		return flag.isTrue(), true
	}
	return false, exporterVariable("CERTIFICATE").value != "" || exporterVariable("CLIENT_CERTIFICATE").value != ""
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// exporter leaves headers, certificates, compression and temporality to the
// exporters, which read those variables themselves.
func (d destination) exporter(ctx context.Context) (sdkmetric.Exporter, error) {
	timeout := exporterVariable("TIMEOUT").timeout(10 * time.Second)
	if d.http {
		options := []otlpmetrichttp.Option{otlpmetrichttp.WithEndpointURL(d.address), otlpmetrichttp.WithTimeout(timeout)}
		if d.plaintext {
			options = append(options, otlpmetrichttp.WithTLSClientConfig(nil))
		}
		return otlpmetrichttp.New(ctx, options...)
	}
	// Only a URL can turn TLS on over what the environment says.
	options := []otlpmetricgrpc.Option{
		otlpmetricgrpc.WithEndpointURL("https://localhost"), otlpmetricgrpc.WithEndpoint(d.address), otlpmetricgrpc.WithTimeout(timeout),
	}
	if d.plaintext {
		options = append(options, otlpmetricgrpc.WithTLSCredentials(insecure.NewCredentials()))
	}
	return otlpmetricgrpc.New(ctx, options...)
}
