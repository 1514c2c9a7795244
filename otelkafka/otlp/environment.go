package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const batchSizeVariable = "OTEL_METRIC_EXPORT_MAX_BATCH_SIZE"

// setting is a value, with the name that the user gave it under.
type setting struct{ name, value string }

func variable(name string) setting { return setting{name, strings.TrimSpace(os.Getenv(name))} }

// exporterVariable reads the variable for metrics, or else the one for all signals.
func exporterVariable(suffix string) setting {
	if forMetrics := variable("OTEL_EXPORTER_OTLP_METRICS_" + suffix); forMetrics.value != "" {
		return forMetrics
	}
	return variable("OTEL_EXPORTER_OTLP_" + suffix)
}

func (s setting) is(value string) bool { return strings.EqualFold(s.value, value) }

func (s setting) reject(advice string) error {
	return fmt.Errorf("%s is %q: %s", s.name, s.value, advice)
}

func exportIsOff() (bool, error) {
	exporters := variable("OTEL_METRICS_EXPORTER")
	if variable("OTEL_SDK_DISABLED").is("true") || exporters.is("none") {
		return true, nil
	}
	names := strings.Split(strings.ToLower(strings.ReplaceAll(exporters.value, " ", "")), ",")
	if exporters.value != "" && !slices.Contains(names, "otlp") {
		return false, exporters.reject("this provider supports otlp and none")
	}
	return false, nil
}

// checkEnvironment rejects values that the SDK would only log, and then ignore.
func checkEnvironment() error {
	const milliseconds = "give a whole number of milliseconds above 0, such as 10000"
	return cmp.Or(
		checkPositive(variable("OTEL_METRIC_EXPORT_INTERVAL"), milliseconds),
		checkPositive(variable("OTEL_METRIC_EXPORT_TIMEOUT"), milliseconds),
		checkPositive(exporterVariable("TIMEOUT"), milliseconds),
		checkPositive(variable(batchSizeVariable), "give a whole number of data points above 0"),
		checkHeaders(exporterVariable("HEADERS")),
		checkAuthority(exporterVariable("CERTIFICATE")),
		checkKeyPair(exporterVariable("CLIENT_CERTIFICATE"), exporterVariable("CLIENT_KEY")),
	)
}

func checkPositive(s setting, advice string) error {
	if n, err := strconv.Atoi(s.value); s.value != "" && (err != nil || n <= 0) {
		return s.reject(advice)
	}
	return nil
}

var headerName = regexp.MustCompile("^[a-zA-Z0-9!#$%&'*+.^_`|~-]+$")

// checkHeaders does not quote the value, which usually holds a secret.
func checkHeaders(s setting) error {
	for i, entry := range strings.Split(s.value, ",") {
		name, value, found := strings.Cut(entry, "=")
		_, err := url.PathUnescape(value)
		if strings.TrimSpace(entry) != "" && (!found || err != nil || !headerName.MatchString(strings.TrimSpace(name))) {
			return fmt.Errorf("%s: entry %d is not name=value: separate entries with commas, and write %% as %%25", s.name, i+1)
		}
	}
	return nil
}

func checkAuthority(file setting) error {
	if file.value == "" {
		return nil
	}
	pem, err := os.ReadFile(file.value)
	if err != nil {
		return fmt.Errorf("%s: %w", file.name, err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(pem) {
		return file.reject("the file holds no PEM certificate")
	}
	return nil
}

func checkKeyPair(certificate, key setting) error {
	if certificate.value == "" && key.value == "" {
		return nil
	}
	if certificate.value == "" || key.value == "" {
		return fmt.Errorf("set both %s and %s, or neither", certificate.name, key.name)
	}
	if _, err := tls.LoadX509KeyPair(certificate.value, key.value); err != nil {
		return fmt.Errorf("%s and %s: %w", certificate.name, key.name, err)
	}
	return nil
}
