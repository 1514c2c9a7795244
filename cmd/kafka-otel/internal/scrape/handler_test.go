package scrape

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestACostlyPageIsServedAgainForAWhile(t *testing.T) {
	provider := newPair(t).Provider
	synctest.Test(t, func(t *testing.T) {
		const took = 100 * time.Millisecond
		var made int64
		handler := NewHandler(provider, func(p *Page) {
			time.Sleep(took)
			made++
			p.Family("made", "").Add(p.Labels(), made)
		})
		assert.Contains(t, get(t, handler, "").Body.String(), "\nmade 1\n")
		time.Sleep(restFactor*took - time.Nanosecond)
		assert.Contains(t, get(t, handler, "").Body.String(), "\nmade 1\n")
		time.Sleep(time.Nanosecond)
		assert.Contains(t, get(t, handler, "").Body.String(), "\nmade 2\n")
	})
}

func TestScrapersThatDoNotReadKeepFewPagesAndHoldUpNobody(t *testing.T) {
	const series, length = 100, 100_000 // Together more than the sockets hold.
	handler := NewHandler(newPair(t).Provider, func(p *Page) {
		labels := p.Labels(attribute.String("long", strings.Repeat("x", length)))
		for partition := range int32(series) {
			p.Family("big", "").AddPartition(labels, partition, 1)
		}
	})
	var serving atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serving.Add(1)
		defer serving.Add(-1)
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	defer server.CloseClientConnections()
	askForANewPage := func() io.ReadCloser {
		handler.mu.Lock()
		handler.restUntil = time.Time{}
		handler.mu.Unlock()
		client := http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
		return testkit.Must(client.Do(testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil))(t)))(t).Body //nolint:bodyclose // The caller does.
	}

	var stuck []io.ReadCloser
	for range 2 * mostPages {
		stuck = append(stuck, askForANewPage())
		defer stuck[len(stuck)-1].Close()
	}
	testkit.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, int32(mostPages), serving.Load()) })
	good := askForANewPage()
	defer good.Close()
	assert.Equal(t, series, strings.Count(string(testkit.Must(io.ReadAll(good))(t)), "\nbig{"))

	whole := 0
	for _, body := range stuck {
		if page, err := io.ReadAll(body); err == nil {
			whole++
			require.Equal(t, series, strings.Count(string(page), "\nbig{"), "a page that was cut off must not pass for a whole one")
		}
	}
	assert.Equal(t, mostPages-1, whole, "the good scraper has taken the place of one")
}
