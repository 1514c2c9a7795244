// Package scrape serves gauges in Prometheus's text format, under the names that
// OpenTelemetry's Prometheus exporter gives them.
//
// That exporter builds and checks a descriptor for every series at every scrape. With a
// series for each group and partition, that is most of the command's CPU and memory.
package scrape

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// Handler collects at each request.
type Handler struct {
	// Reader is for the provider.
	Reader *sdkmetric.ManualReader

	// mu guards the memory that scrapes reuse. It is not held while a page is sent.
	mu        sync.Mutex
	collected metricdata.ResourceMetrics
	labels    map[attribute.Key]string
	text      []byte // the lines of one metric
	lines     []line
	gzip      *gzip.Writer
}

// line is a part of a handler's text.
type line struct{ start, end uint32 }

// New returns a Handler with a reader of its own.
func New() *Handler {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return &Handler{Reader: sdkmetric.NewManualReader(), labels: map[attribute.Key]string{}, gzip: compressor}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var page bytes.Buffer
	compressed := strings.Contains(r.Header.Get("Accept-Encoding"), "gzip")
	if err := h.render(r.Context(), &page, compressed); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if compressed {
		w.Header().Set("Content-Encoding", "gzip")
	}
	_, _ = page.WriteTo(w) // It fails only if the client has gone.
}

func (h *Handler) render(ctx context.Context, to io.Writer, compressed bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	// A collection that is cut short would leave its values to the next.
	err := h.Reader.Collect(context.WithoutCancel(ctx), &h.collected)
	if err != nil {
		return err
	}
	if compressed {
		h.gzip.Reset(to)
		defer h.gzip.Close()
		to = h.gzip
	}
	page := bufio.NewWriter(to)
	target := metricdata.Metrics{Name: otlptranslator.TargetInfoMetricName, Description: "Target metadata"}
	err = write(h, page, target, []metricdata.DataPoint[int64]{{Attributes: *h.collected.Resource.Set(), Value: 1}})
	for _, scope := range h.collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch gauge := m.Data.(type) {
			case metricdata.Gauge[int64]:
				err = errors.Join(err, write(h, page, m, gauge.DataPoints))
			case metricdata.Gauge[float64]:
				err = errors.Join(err, write(h, page, m, gauge.DataPoints))
			default:
				err = errors.Join(err, fmt.Errorf("%s is no gauge", m.Name))
			}
		}
	}
	return errors.Join(err, page.Flush())
}

var (
	namer       = otlptranslator.NewMetricNamer("", otlptranslator.UnderscoreEscapingWithSuffixes)
	helpEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	tagEscapes  = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
)

// write adds one metric. Its lines are sorted, for people and for the compression.
func write[N int64 | float64](h *Handler, page *bufio.Writer, m metricdata.Metrics, points []metricdata.DataPoint[N]) error {
	name, err := namer.Build(otlptranslator.Metric{Name: m.Name, Unit: m.Unit, Type: otlptranslator.MetricTypeGauge})
	if err != nil {
		return err
	}
	h.text, h.lines = h.text[:0], h.lines[:0]
	for i := range points {
		start := len(h.text)
		h.appendLabels(&points[i].Attributes)
		if whole := int64(points[i].Value); N(whole) == points[i].Value {
			h.text = strconv.AppendInt(h.text, whole, 10)
		} else {
			h.text = strconv.AppendFloat(h.text, float64(points[i].Value), 'g', -1, 64)
		}
		h.text = append(h.text, '\n')
		h.lines = append(h.lines, line{start: uint32(start), end: uint32(len(h.text))})
	}
	slices.SortFunc(h.lines, func(a, b line) int { return bytes.Compare(h.text[a.start:a.end], h.text[b.start:b.end]) })
	fmt.Fprintf(page, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, helpEscapes.Replace(m.Description))
	for _, l := range h.lines {
		_, _ = page.WriteString(name) // Flush returns any error.
		_, _ = page.Write(h.text[l.start:l.end])
	}
	return nil
}

// appendLabels adds what stands between a line's name and its value.
func (h *Handler) appendLabels(tags *attribute.Set) {
	h.text = append(h.text, '{')
	written := make([]string, 0, 8)
	for iter := tags.Iter(); iter.Next(); {
		tag := iter.Attribute()
		label := h.label(tag.Key)
		// Only a resource can have keys such as a.b and a_b, and a label twice would fail the whole scrape.
		if label == "" || slices.Contains(written, label) {
			continue
		}
		if len(written) > 0 {
			h.text = append(h.text, ',')
		}
		written = append(written, label)
		h.text = append(append(h.text, label...), '=', '"')
		h.text = append(append(h.text, tagEscapes.Replace(strings.ToValidUTF8(tag.Value.AsString(), "\uFFFD"))...), '"')
	}
	h.text = append(h.text, '}', ' ')
}

// label is empty for a key that cannot be made one.
func (h *Handler) label(key attribute.Key) string {
	label, known := h.labels[key]
	if !known {
		label, _ = new(otlptranslator.LabelNamer).Build(string(key))
		h.labels[key] = label
	}
	return label
}
