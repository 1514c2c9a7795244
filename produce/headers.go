package produce

import (
	"context"
	"slices"
	"sync"
	"unsafe"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kafkaotel/kafka-otel/internal/messaging"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// header is one that a send has added. Of its value, only the address is kept.
type header struct {
	key   string
	value uintptr
}

// addressOf is only ever compared.
func addressOf(value string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(value))) }

// outgoing is the headers of a record that is being sent. It keeps those that the application has set.
type outgoing struct {
	propagation.TextMapCarrier
	stale []string // the keys that an earlier send has added, which read as absent
	added []header
	bytes int // by how much the headers have grown

	room [1]header // for added
}

func (h *outgoing) Get(key string) string {
	if slices.Contains(h.stale, key) {
		return ""
	}
	return h.TextMapCarrier.Get(key)
}

func (h *outgoing) Set(key, value string) {
	if h.Get(key) != "" {
		return
	}
	if old := h.TextMapCarrier.Get(key); old != "" {
		h.bytes -= len(key) + len(old)
	}
	h.TextMapCarrier.Set(key, value)
	h.bytes += len(key) + len(value)
	h.added, h.stale = append(h.added, header{key, addressOf(value)}), slices.DeleteFunc(h.stale, func(stale string) bool { return stale == key })
}

// clearStale empties what the new trace has had no value for, such as the old one's baggage. A carrier cannot delete.
func (h *outgoing) clearStale() {
	for _, key := range h.stale {
		if old := h.TextMapCarrier.Get(key); old != "" {
			h.TextMapCarrier.Set(key, "")
			h.bytes -= len(old)
		}
	}
}

// ownHeaders remembers what the latest sends have added to their records, by their span. The application's
// carrier has no room for a mark, so nothing else tells a record that is sent again from one that brings a header.
type ownHeaders struct {
	mu    sync.Mutex
	sends recent[trace.SpanID, ownSend]
	keys  []string // of the latest send, which the next can mostly share
}

type ownSend struct {
	keys  []string
	first uintptr // the address of the first key's value
}

func (o *ownHeaders) remember(span trace.SpanID, added []header) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.EqualFunc(o.keys, added, func(key string, h header) bool { return key == h.key }) {
		o.keys = make([]string, len(added))
		for i, h := range added {
			o.keys[i] = h.key
		}
	}
	o.sends.put(span, ownSend{o.keys, added[0].value})
}

func (o *ownHeaders) find(span trace.SpanID) (send ownSend, found bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.sends.get(span)
}

// staleKeys returns the headers that are left from an earlier send of the same record.
func (t *Tracker) staleKeys(ctx context.Context, headers propagation.TextMapCarrier) []string {
	old := t.messaging.ContextOf(headers)
	if !old.IsValid() {
		return nil
	}
	send, ours := t.ownHeaders.find(old.SpanID())
	if !ours {
		return nil
	}
	// A copy of our header may have come back through Kafka, on a record that is forwarded in the same trace.
	parent := trace.SpanContextFromContext(ctx)
	if addressOf(headers.Get(send.keys[0])) == send.first || parent.IsValid() && parent.TraceID() != old.TraceID() {
		return slices.Clone(send.keys)
	}
	return nil
}

// sendWithHeaders begins the send of a record that can have headers, and returns by how many bytes those have grown.
func (t *Tracker) sendWithHeaders(ctx context.Context, m messaging.Message) (context.Context, messaging.Operation, int) {
	const task = "use a record's trace headers"
	headers := &outgoing{TextMapCarrier: m.Headers}
	headers.added = headers.room[:0]
	t.guard(task, func() { headers.stale = t.staleKeys(ctx, headers.TextMapCarrier) })
	m.Headers = headers
	ctx, operation := t.messaging.Send(ctx, m)
	t.guard(task, headers.clearStale)
	if span := trace.SpanContextFromContext(ctx); span.IsValid() && len(headers.added) > 0 {
		t.ownHeaders.remember(span.SpanID(), headers.added)
	}
	return ctx, operation, headers.bytes
}

// guard keeps a panic of the application's carrier from ending its send.
func (t *Tracker) guard(task string, use func()) {
	if err := report.Guard(func() error { use(); return nil }); err != nil {
		t.set.Report.Error(task, err)
	}
}
