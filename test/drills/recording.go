package drills

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Recording is a [Backend] that scrapes OTel's Prometheus exporter, and keeps what it gets.
type Recording struct {
	t     *testing.T
	began time.Time
	runs  []*run
}

// run is the scrapes of one process. Its goroutine adds to it until it is detached.
type run struct {
	Target
	scrapes []scrape
	ended   int
}

type scrape struct {
	step   int                // the number of scrape intervals since the recording began
	values map[series]float64 // of histograms, only the counts
}

type series struct{ name, labels string }

// NewRecording begins one.
func NewRecording(t *testing.T) *Recording { return &Recording{t: t, began: time.Now()} }

// Began implements [Backend].
func (r *Recording) Began() time.Time { return r.began }

func (r *Recording) step() int { return int(time.Since(r.began) / Scaled(ScrapeInterval)) }

// Attach implements [Backend].
func (r *Recording) Attach(target Target, metrics sdkmetric.Producer) (detach func()) {
	registry := prometheus.NewRegistry()
	exporter := testkit.Must(otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithProducer(metrics)))(r.t)
	sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter))
	process, stop := &run{Target: target}, make(chan struct{})
	r.runs = append(r.runs, process)
	var scraping sync.WaitGroup
	scraping.Go(func() {
		for {
			select {
			case <-stop:
				process.ended = r.step() + 1
				return
			case <-time.After(time.Until(r.began.Add(Scaled(ScrapeInterval) * time.Duration(r.step()+1)))):
				values := r.gather(registry)
				process.scrapes = append(process.scrapes, scrape{r.step(), values})
			}
		}
	})
	return func() {
		close(stop)
		scraping.Wait()
	}
}

func (r *Recording) gather(registry *prometheus.Registry) map[series]float64 {
	families, err := registry.Gather()
	assert.NoError(r.t, err)
	values := map[series]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			var labels strings.Builder
			for _, label := range m.GetLabel() {
				fmt.Fprintf(&labels, "%s=%q,", label.GetName(), label.GetValue())
			}
			if h := m.GetHistogram(); h != nil {
				values[series{family.GetName() + "_count", labels.String()}] = float64(h.GetSampleCount())
			} else {
				values[series{family.GetName(), labels.String()}] = m.GetGauge().GetValue() + m.GetCounter().GetValue() // It is one or the other.
			}
		}
	}
	return values
}
