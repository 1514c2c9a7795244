package scrape

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
)

const (
	// restFactor keeps scrapes to a fifth of one core, however many come: a page
	// is served again for this many times as long as it took to make.
	restFactor = 4

	// shortScrape is one that costs too little for that, and longestRest keeps the values fresh on a starved CPU.
	shortScrape = 10 * time.Millisecond
	longestRest = 2 * time.Second
)

// Handler collects for a request. It keeps a page only compressed, and requests that come together share one.
type Handler struct {
	provider *Provider
	more     []func(*Page)
	sends    sends

	// mu guards the rest. It is not held while a page is sent.
	mu         sync.Mutex
	page       *Page
	compressor *gzip.Writer
	latest     *compressed
	restUntil  time.Time
}

// compressed is the text of a page. Nothing changes it once it is made.
type compressed struct{ bytes.Buffer }

// NewHandler serves the gauges of provider, and what more adds to each page.
func NewHandler(provider *Provider, more ...func(*Page)) *Handler {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return &Handler{provider: provider, more: more, page: newPage(), compressor: compressor}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page, err := h.take(r.Context())
	var body io.Reader
	if err == nil {
		if body = bytes.NewReader(page.Bytes()); strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			w.Header().Set("Content-Encoding", "gzip")
		} else {
			body, err = gzip.NewReader(body)
		}
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	h.sends.send(w, page, body)
}

func (h *Handler) take(ctx context.Context) (*compressed, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	began := time.Now()
	if err := ctx.Err(); err != nil || began.Before(h.restUntil) {
		return h.latest, err
	}
	h.page.reset()
	for _, add := range h.more {
		add(h.page)
	}
	next := new(compressed)
	if h.latest != nil {
		next.Grow(h.latest.Len() + h.latest.Len()/8)
	}
	h.compressor.Reset(next)
	if err := errors.Join(h.provider.collect(ctx, h.page), h.page.write(h.compressor), h.compressor.Close()); err != nil {
		return nil, err
	}
	if h.latest = next; time.Since(began) > shortScrape {
		h.restUntil = time.Now().Add(min(restFactor*time.Since(began), longestRest))
	}
	return next, nil
}
