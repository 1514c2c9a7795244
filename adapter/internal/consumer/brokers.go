package consumer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/kafkaotel/kafka-otel/internal/tasks"
)

// Brokers keeps connections for look-ups, for a library whose own client
// cannot ask one broker about many partitions without waiting for the others.
type Brokers[C io.Closer] struct {
	seeds []string
	dial  func(ctx context.Context, address string) (C, error)

	mu        sync.Mutex
	addresses map[int32]string
	idle      map[string][]C // nil once closed
	turn      int            // picks the broker for a request that any can answer
}

// NewBrokers connects to nothing yet.
func NewBrokers[C io.Closer](seeds []string, dial func(ctx context.Context, address string) (C, error)) *Brokers[C] {
	return &Brokers[C]{seeds: slices.Clone(seeds), dial: dial, idle: map[string][]C{}}
}

// Learn replaces the brokers' addresses with those in a metadata response.
func (b *Brokers[C]) Learn(addresses map[int32]string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(addresses) == 0 {
		return
	}
	b.addresses = addresses
	current := b.candidates()
	for address, conns := range b.idle {
		if !slices.Contains(current, address) {
			discard(conns...)
			delete(b.idle, address)
		}
	}
}

func (b *Brokers[C]) candidates() []string {
	all := slices.Concat(b.seeds, slices.Collect(maps.Values(b.addresses)))
	slices.Sort(all)
	return slices.Compact(all)
}

// Close closes the connections, without waiting for them.
func (b *Brokers[C]) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, conns := range b.idle {
		discard(conns...)
	}
	b.idle = nil
}

func discard[C io.Closer](conns ...C) {
	for _, conn := range conns {
		go func() { _ = conn.Close() }() // Nothing more can be done about it.
	}
}

func (b *Brokers[C]) take(address string) (conn C, reused bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.idle == nil {
		return conn, false, net.ErrClosed
	}
	if conns := b.idle[address]; len(conns) > 0 {
		b.idle[address] = conns[:len(conns)-1]
		return conns[len(conns)-1], true, nil
	}
	return conn, false, nil
}

func (b *Brokers[C]) giveBack(address string, conn C) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.idle == nil {
		discard(conn)
		return
	}
	b.idle[address] = append(b.idle[address], conn)
}

// Request is one round trip. Its error means that the connection is no good.
type Request[C, R any] func(ctx context.Context, conn C) (R, error)

// AskAddress makes a request, on a new connection if an idle one has died.
func AskAddress[C io.Closer, R any](ctx context.Context, b *Brokers[C], address string, request Request[C, R]) (response R, _ error) {
	for {
		conn, reused, err := b.take(address)
		if err == nil && !reused {
			conn, err = b.dial(ctx, address)
		}
		if err != nil {
			return response, err
		}
		if response, err = request(ctx, conn); err == nil {
			b.giveBack(address, conn)
			return response, nil
		}
		discard(conn)
		if !reused || ctx.Err() != nil {
			return response, err
		}
	}
}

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

// AskAny makes a request of whichever broker answers, the last one first.
func AskAny[C io.Closer, R any](ctx context.Context, b *Brokers[C], request Request[C, R]) (R, error) {
	return tasks.Hedge(ctx, func(hedged context.Context) (response R, err error) {
		b.mu.Lock()
		candidates := b.candidates()
		b.mu.Unlock()
		err = errors.New("no broker address is known")
		for tries := 0; tries < len(candidates) && err != nil && ctx.Err() == nil; tries++ {
			b.mu.Lock()
			turn := b.turn
			b.turn++
			b.mu.Unlock()
			if response, err = AskAddress(hedged, b, candidates[turn%len(candidates)], request); err == nil {
				b.mu.Lock()
				b.turn = turn
				b.mu.Unlock()
			}
		}
		return response, err
	})
}
