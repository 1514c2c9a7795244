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
	to := destination{http: protocol.is("http/protobuf") || protocol.is("http")}
	switch {
	case to.http || protocol.value == "" || protocol.is("grpc"):
	case s.protocol != "":
		return to, protocol.reject("give grpc or http/protobuf")
	case protocol.is("http/json"):
		to.http = true // The same port takes both.
		protocol.warn("http/protobuf is used instead")
	default:
		protocol.warn("it is ignored: give grpc or http/protobuf")
	}
	if endpoint.value == "" {
		endpoint.value = "localhost"
	}
	if scheme, _, _ := strings.Cut(endpoint.value, ":"); !to.http && (scheme == "unix" || strings.HasPrefix(endpoint.value, "dns:/")) {
		plaintext, chosen := chosenSecurity()
		to.address, to.plaintext = endpoint.value, plaintext || !chosen && scheme == "unix"
		return to, nil
	}

	// gRPC takes no path, so one shows an endpoint that was written for SDKs whose default is HTTP.
	_, rest, _ := strings.Cut(strings.Replace(endpoint.value, "://", "", 1), "/")
	if strings.Trim(rest, "/") != "" && !to.http {
		to.http = !protocol.is("grpc")
		if !to.http {
			endpoint.warn("gRPC takes no path, so it is ignored: remove it, or set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
		}
	}
	u, err := parseEndpoint(endpoint, to.http)
	if err != nil {
		return to, err
	}
	to.plaintext = u.Scheme == "http"
	if !to.http {
		port := u.Port()
		if port == "" {
			port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
		}
		to.address = net.JoinHostPort(u.Hostname(), port)
		return to, nil
	}
	// Only the variable for metrics names a whole URL, but people mix the two up.
	const path = "/v1/metrics"
	if trimmed := strings.TrimRight(u.Path, "/"); strings.HasSuffix(trimmed, path) {
		u.Path = trimmed
	} else if !strings.Contains(endpoint.name, "_METRICS_") || u.Path == "" {
		u = u.JoinPath(path)
	}
	to.address = u.String()
	return to, nil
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
