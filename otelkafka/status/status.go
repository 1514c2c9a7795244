// Package status serves what kafka-otel knows of a process, with no backend: a
// page for people, the same as JSON, and a health check for Kubernetes.
//
// A [Status] is one more reader on the MeterProvider. It repeats the verdict that the metrics
// export, and collects when it is asked, so it adds nothing to recording. It opens no connection or port.
//
// The verdict is made in the background, so it does not depend on who has looked. The tables' trends begin when the
// page is opened. The page loads nothing from elsewhere. It marks its values as old when look-ups have had no answer
// for two refresh intervals and 2 s, when a collection has been blocked for 3 s, and when the service does not answer.
package status

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// Another library's callback can hold up a collection for ever. A request then gets the last rows, marked as old.
const (
	healthTimeout = 800 * time.Millisecond // Kubernetes waits for a second by default.
	pageTimeout   = 3 * time.Second        // The page's script takes the service for frozen after 4.
)

// shownReasons bounds the body of a health check that fails.
const shownReasons = 3

type settings struct{ limit time.Duration }

// Option configures [New].
type Option func(*settings)

// WithStuckAfter replaces the limit of otelkafka.WithStuckAfter, for the page and /healthz alone: the
// metrics and the alerts keep theirs. So prefer that option, which sets one limit for all of them. A limit
// that is not above 0 is reported to [otel.Handle], and ignored.
func WithStuckAfter(limit time.Duration) Option {
	return func(s *settings) {
		if limit > 0 {
			s.limit = limit
		} else {
			otel.Handle(fmt.Errorf("kafka-otel: status: WithStuckAfter: the limit must be above 0, got %v", limit))
		}
	}
}

// Status is an [http.Handler]. It needs no closing, and is safe for concurrent use.
type Status struct{ sampler *sampler }

// New returns a Status that shows nothing until a provider has its [Status.Reader].
func New(opts ...Option) *Status {
	var s settings
	for _, opt := range opts {
		if opt != nil {
			opt(&s)
		}
	}
	return &Status{&sampler{reader: overview.NewReader(s.limit)}}
}

// Reader is for one provider: pass it to otlp.WithReader or [sdkmetric.WithReader].
func (s *Status) Reader() sdkmetric.Reader { return s.sampler.reader.SDK }

// ServeHTTP goes by the end of the path, so it works under any prefix:
//
//   - "/" is the page. "?q=" searches its rows, and "?group=" shows one group.
//   - "/status.json" is the same for programs, and so is the page with "?format=json".
//   - "/healthz" is 503 while the application's own code is blocked, if a restart loses no record
//     and has not been tried. Otherwise it is 200, also during an outage of Kafka.
func (s *Status) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	switch name := lastSegment(r.URL.Path); {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "only GET and HEAD are served", http.StatusMethodNotAllowed)
	case name == "healthz":
		s.serveHealth(w)
	case name == "status.json":
		s.serveReading(w, r, true)
	case name == "" || name == lastSegment(r.Pattern): // A ServeMux may have it at a path with no slash at the end.
		s.serveReading(w, r, false)
	default:
		http.Error(w, "not found: the path must end in /, /status.json or /healthz", http.StatusNotFound)
	}
}

func lastSegment(path string) string { return path[strings.LastIndex(path, "/")+1:] }

// serveHealth passes when it cannot tell, since a fault of the metrics must not restart the application.
func (s *Status) serveHealth(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	// Once the wrappers have been found, no collection is needed, and so none can hold the answer up.
	cases, deadline := s.sampler.reader.Cases(), time.Now().Add(healthTimeout)
	if len(cases) == 0 {
		_, _, err := s.sampler.take(healthTimeout)
		if cases = s.sampler.reader.Cases(); err != nil && len(cases) == 0 {
			fmt.Fprintln(w, "unknown:", words.Printable(err.Error()))
			return
		}
	}
	reasons, unwritten := restartReasons(cases, deadline)
	switch {
	case len(reasons) > 0:
		http.Error(w, strings.Join(reasons, "\n"), http.StatusServiceUnavailable)
	case unwritten:
		fmt.Fprintln(w, "about to fail: the reason is being written to the log")
	default:
		fmt.Fprintln(w, "ok")
	}
}

// restartReasons leaves out those that the log has yet to get, since the restart would destroy their evidence. They have no error's text.
func restartReasons(cases []instrument.Case, deadline time.Time) (reasons []string, unwritten bool) {
	for _, c := range cases {
		if !c.MayRestart(time.Until(deadline)) {
			unwritten = unwritten || c.Restarts()
			continue
		}
		for subject, p := range c.Problems() {
			if p.Restart && len(reasons) < shownReasons {
				reasons = append(reasons, p.Text(subject)+" ("+overview.Where(subject)+")")
			}
		}
	}
	return reasons, unwritten
}

// serveReading puts the present verdict beside the latest rows, so that the page never lags behind the health check.
func (s *Status) serveReading(w http.ResponseWriter, r *http.Request, asJSON bool) {
	latest, overdue, err := s.sampler.take(pageTimeout)
	cases, v := s.sampler.reader.Cases(), viewOf(r.URL.Query())
	if err != nil && (!overdue || len(cases) == 0) {
		http.Error(w, words.Printable(err.Error()), http.StatusInternalServerError)
		return
	}
	var reading *overview.Reading
	if v.OneGroup {
		reading = latest.OneGroup(cases, v.Group)
	} else {
		reading = latest.Rejudge(cases)
	}
	if age := time.Since(latest.Time); overdue {
		reading.NoteOld(age, "The tables are "+words.Time(age)+" old, because "+errOverdue.Error()+".")
	}
	v.narrow(reading)
	if !asJSON && !v.json {
		servePage(w, v, reading, latest.trends, overdue)
		return
	}
	reasons, _ := restartReasons(cases, time.Now().Add(healthTimeout))
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct { // It fails only if the client has gone.
		Healthy bool `json:"healthy"`
		*overview.Reading
		Errors []report.Entry `json:"errors"`
	}{len(reasons) == 0, reading, latestErrors()})
}

// latestErrors returns the background errors of the process, newest first.
func latestErrors() []report.Entry {
	const shown = 10
	all := report.Latest.Since(time.Time{})
	slices.Reverse(all)
	return all[:min(len(all), shown)]
}
