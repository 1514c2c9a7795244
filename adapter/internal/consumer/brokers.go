package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

// Dialer is how a client connects.
type Dialer[C io.Closer] struct {
	// Seeds returns the addresses to begin with.
	Seeds func(ctx context.Context) ([]string, error)

	// Dial connects and logs in. It marks a failure of the login with
	// [lookup.Refused]. Closing its connection must interrupt a request.
	Dial func(ctx context.Context, address string) (C, error)

	// ConnectTimeout and RequestTimeout are the application's own.
	ConnectTimeout, RequestTimeout time.Duration
}

// leastConnectTimeout is for applications whose own dialer decides.
const leastConnectTimeout = 30 * time.Second

// Brokers sends look-ups on connections of their own, at most one to a broker.
// On the application's, a look-up would wait behind the long poll, and a commit behind the look-up.
type Brokers[C io.Closer] struct {
	dialer Dialer[C]
	logins lookup.Logins
	ctx    context.Context // ends with Close
	stop   context.CancelFunc

	mu        sync.Mutex // also guards the links' state
	addresses map[int32]string
	links     map[string]*link[C]
	rotation  int // picks the broker to connect to for a request that any can answer
}

// NewBrokers connects to nothing yet.
func NewBrokers[C io.Closer](dialer Dialer[C]) *Brokers[C] {
	dialer.ConnectTimeout = max(dialer.ConnectTimeout, leastConnectTimeout)
	dialer.RequestTimeout = max(dialer.RequestTimeout, lookup.Deadline)
	ctx, stop := context.WithCancel(context.Background())
	return &Brokers[C]{dialer: dialer, ctx: ctx, stop: stop, links: map[string]*link[C]{}}
}

// Timeout is how long a look-up may need, which is up to three requests on a new connection.
func (b *Brokers[C]) Timeout() time.Duration {
	return b.dialer.ConnectTimeout + 3*b.dialer.RequestTimeout
}

// Address joins a host and port as Kafka's responses give them.
func Address(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// Learn replaces the brokers' addresses with those in a metadata response.
func (b *Brokers[C]) Learn(addresses map[int32]string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(addresses) > 0 {
		b.addresses = addresses
	}
}

// Forget drops the addresses and the idle connections, so that the next request begins at the seeds.
func (b *Brokers[C]) Forget() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.addresses = nil
	for _, l := range b.links {
		b.retire(l)
	}
}

// Close closes the connections, without waiting for them.
func (b *Brokers[C]) Close() {
	b.stop()
	b.Forget()
}

// Request is one round trip. Its error means that the connection is no good.
type Request[C, R any] func(ctx context.Context, conn C) (R, error)

// Ask makes a request of one broker.
func Ask[C io.Closer, R any](ctx context.Context, b *Brokers[C], broker int32, request Request[C, R]) (response R, _ error) {
	b.mu.Lock()
	address, known := b.addresses[broker]
	b.mu.Unlock()
	if !known {
		return response, fmt.Errorf("broker %d is not in the cluster's metadata", broker)
	}
	return AskAddress(ctx, b, address, request)
}

// AskAddress makes a request of the broker at an address.
func AskAddress[C io.Closer, R any](ctx context.Context, b *Brokers[C], address string, request Request[C, R]) (R, error) {
	return send(ctx, b, address, true, request)
}

// AskAny makes a request of whichever broker answers. It prefers the connections
// that are needed anyway, and closes the others when one of those answers at once.
func AskAny[C io.Closer, R any](ctx context.Context, b *Brokers[C], request Request[C, R]) (R, error) {
	tried := map[string]bool{} // guarded by b.mu
	return lookup.Hedge(ctx, func(hedged context.Context) (response R, err error) {
		err = errNoOtherBroker
		for ctx.Err() == nil && !errors.Is(err, lookup.ErrLogin) {
			address, pickErr := b.pick(hedged, tried)
			if pickErr != nil && errors.Is(err, errNoOtherBroker) {
				return response, pickErr
			} else if pickErr != nil {
				break
			}
			if response, err = send(hedged, b, address, false, request); err == nil {
				b.dropSpares(address, tried)
				break
			}
		}
		return response, err
	})
}

var errNoOtherBroker = fmt.Errorf("no broker address is known: %w", lookup.ErrNoOtherTry)

// pick returns the best address that has not been tried, and adds it to those.
func (b *Brokers[C]) pick(ctx context.Context, tried map[string]bool) (string, error) {
	if address, ok := b.pickOpen(tried); ok {
		return address, nil
	}
	seeds, err := b.dialer.Seeds(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	all := slices.DeleteFunc(slices.Concat(seeds, slices.Collect(maps.Values(b.addresses))), func(a string) bool { return tried[a] })
	if len(all) == 0 {
		return "", cmp.Or(err, errNoOtherBroker)
	}
	slices.Sort(all)
	address := all[b.rotation%len(all)]
	tried[address], b.rotation = true, b.rotation+1
	return address, nil
}

func (b *Brokers[C]) pickOpen(tried map[string]bool) (address string, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var best *link[C]
	for _, l := range b.links {
		if !l.answeredAt.IsZero() && !tried[l.address] && (best == nil || l.betterThan(best)) {
			best = l
		}
	}
	if best == nil {
		return "", false
	}
	tried[best.address] = true
	return best.address, true
}

func (b *Brokers[C]) dropSpares(answered string, tried map[string]bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(tried) > 1 {
		return // A slow cluster would have them opened again at each refresh.
	}
	for _, l := range b.links {
		if !l.needed && l.address != answered {
			b.retire(l)
		}
	}
}
