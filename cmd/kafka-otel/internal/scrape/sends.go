package scrape

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

// mostPages is how many pages may be on their way to scrapers at once.
const mostPages = 4

// sends are the responses in progress. Each keeps its page in memory, so when there are too many
// pages, those scrapers are cut off that have gone longest without reading. The zero value has none.
type sends struct {
	mu  sync.Mutex
	all []*send // the one that has last read is last
}

type send struct {
	sends *sends
	page  *compressed
	to    http.ResponseWriter
}

// send writes body, which reads from page.
func (s *sends) send(to http.ResponseWriter, page *compressed, body io.Reader) {
	own := &send{s, page, to}
	s.begin(own)
	defer s.end(own)
	// In pieces, so that a slow scraper is seen to read. It fails only if that has gone, or was cut off.
	_, _ = io.Copy(own, struct{ io.Reader }{body})
}

func (s *sends) begin(own *send) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, own)
	var kept []*compressed
	for _, other := range slices.Backward(s.all) {
		if len(kept) < mostPages && !slices.Contains(kept, other.page) {
			kept = append(kept, other.page)
		}
	}
	s.all = slices.DeleteFunc(s.all, func(other *send) bool {
		cut := !slices.Contains(kept, other.page)
		if cut {
			_ = http.NewResponseController(other.to).SetWriteDeadline(time.Now()) // It fails only if the connection has ended.
		}
		return cut
	})
}

func (s *sends) end(own *send) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = slices.DeleteFunc(s.all, func(other *send) bool { return other == own })
}

func (own *send) Write(piece []byte) (int, error) {
	n, err := own.to.Write(piece)
	s := own.sends
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.all, own); i >= 0 {
		s.all = append(slices.Delete(s.all, i, i+1), own)
	}
	return n, err
}
