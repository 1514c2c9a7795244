package otlp

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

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
	if !to.http && protocol.value != "" && !protocol.is("grpc") {
		return to, protocol.reject("give grpc or http/protobuf")
	}
	if endpoint.value == "" {
		endpoint.value = "localhost"
	}
	if scheme, _, _ := strings.Cut(endpoint.value, ":"); !to.http && (scheme == "unix" || strings.HasPrefix(endpoint.value, "dns:/")) {
		plaintext, chosen := chosenSecurity()
		to.address, to.plaintext = endpoint.value, plaintext || !chosen && scheme == "unix"
		return to, nil
	}

	u, err := parseEndpoint(endpoint, to.http)
	if err != nil {
		return to, err
	}
	to.plaintext = u.Scheme == "http"
	if !to.http {
		if strings.Trim(u.Path, "/") != "" {
			return to, endpoint.reject("gRPC takes no path: remove it, or set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
		}
		port := u.Port()
		if port == "" {
			port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
		}
		to.address = net.JoinHostPort(u.Hostname(), port)
		return to, nil
	}
	// Only the variable for metrics names a whole URL, but people mix the two up.
	const path = "/v1/metrics"
	if whole := strings.Contains(endpoint.name, "_METRICS_") && u.Path != ""; !whole && !strings.HasSuffix(u.Path, path) {
		u = u.JoinPath(path)
	}
	to.address = u.String()
	return to, nil
}

// parseEndpoint completes an endpoint that has no scheme, where that is safe.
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
	plaintext, chosen := chosenSecurity()
	if !chosen && !isLoopback(u.Hostname()) {
		return nil, endpoint.reject("type https://" + endpoint.value + " for TLS, or http://" + endpoint.value + " for none")
	}
	if chosen && !plaintext {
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
		return flag.is("true") || flag.is("1"), true
	}
	return false, exporterVariable("CERTIFICATE").value != "" || exporterVariable("CLIENT_CERTIFICATE").value != ""
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// exporter leaves headers, certificates, compression and timeouts to the
// exporters, which read those variables themselves.
func (d destination) exporter(ctx context.Context) (sdkmetric.Exporter, error) {
	if d.http {
		options := []otlpmetrichttp.Option{otlpmetrichttp.WithEndpointURL(d.address)}
		if d.plaintext {
			options = append(options, otlpmetrichttp.WithTLSClientConfig(nil))
		}
		return otlpmetrichttp.New(ctx, options...)
	}
	// Only a URL can turn TLS on over what the environment says.
	options := []otlpmetricgrpc.Option{otlpmetricgrpc.WithEndpointURL("https://localhost"), otlpmetricgrpc.WithEndpoint(d.address)}
	if d.plaintext {
		options = append(options, otlpmetricgrpc.WithTLSCredentials(insecure.NewCredentials()))
	}
	return otlpmetricgrpc.New(ctx, options...)
}
