package consumer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// IdleTimeout is how long a connection stays open without a look-up.
const IdleTimeout = 2 * time.Minute

var errConnecting = errors.New("connecting takes longer than the look-up had, and goes on")

// link is the one connection to an address.
type link[C io.Closer] struct {
	address string

	// Whoever has put a value into turn may use the connection, or replace it.
	turn chan struct{}
	conn *C // nil while there is none

	// Brokers.mu guards these.
	users      int       // that have the turn, or wait for it
	needed     bool      // it has had a request that no other broker could answer
	answeredAt time.Time // zero while there is no connection
	idle       *time.Timer
}

// betterThan prefers the connection that answered last, since another may hang.
func (l *link[C]) betterThan(other *link[C]) bool {
	if l.needed != other.needed {
		return l.needed
	}
	return l.answeredAt.After(other.answeredAt)
}

func (l *link[C]) disconnect() {
	if conn := l.conn; conn != nil {
		l.conn = nil
		go func() { _ = (*conn).Close() }() // It may wait for the broker, and nothing can be done about an error.
	}
}

func (b *Brokers[C]) use(address string, needed bool) *link[C] {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.links[address]
	if l == nil {
		l = &link[C]{address: address, turn: make(chan struct{}, 1)}
		l.idle = time.AfterFunc(IdleTimeout, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.retire(l)
		})
		b.links[address] = l
	}
	l.users, l.needed = l.users+1, l.needed || needed
	return l
}

func (b *Brokers[C]) release(l *link[C]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	l.users--
	l.idle.Reset(IdleTimeout)
	if b.ctx.Err() != nil {
		b.retire(l)
	}
}

// retire closes a link, unless it is in use. The caller holds the lock.
func (b *Brokers[C]) retire(l *link[C]) {
	if l.users == 0 && b.links[l.address] == l {
		l.idle.Stop()
		l.disconnect()
		delete(b.links, l.address)
	}
}

// send waits for the response until ctx ends. The exchange itself goes on for as
// long as the application's would: cutting it short would cost a new connection
// and login at each refresh, and on a slow network none would ever be finished.
func send[C io.Closer, R any](ctx context.Context, b *Brokers[C], address string, needed bool, request Request[C, R]) (none R, _ error) {
	l := b.use(address, needed)
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		b.release(l)
		return none, b.late(ctx, l)
	}
	var response R
	done := make(chan error, 1)
	go func() {
		defer b.release(l)
		defer func() { <-l.turn }()
		done <- b.exchange(ctx, l, func(ctx context.Context, conn C) (err error) {
			response, err = request(ctx, conn)
			return err
		})
	}()
	select {
	case err := <-done:
		return response, err
	case <-ctx.Done():
		return none, b.late(ctx, l)
	}
}

// late returns the error of a look-up that has ended before its turn at l did.
func (b *Brokers[C]) late(ctx context.Context, l *link[C]) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.answeredAt.IsZero() {
		return lookup.Routine(errors.Join(errConnecting, ctx.Err()))
	}
	return ctx.Err()
}

// exchange makes a request, on a new connection if the old one has died. The caller has the turn.
func (b *Brokers[C]) exchange(lookUp context.Context, l *link[C], request func(context.Context, C) error) (err error) {
	for reused := true; reused; {
		reused = l.conn != nil
		if !reused {
			if err := b.connect(lookUp, l); err != nil {
				return err
			}
		}
		if lookUp.Err() != nil {
			return lookUp.Err() // No one waits for the response.
		}
		conn := *l.conn
		err = b.within(lookUp, b.dialer.RequestTimeout, func(ctx context.Context) error {
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // The request then fails.
			return request(ctx, conn)
		})
		if err != nil {
			l.disconnect()
		}
		b.noteAnswer(l)
		if err == nil || lookUp.Err() != nil {
			break
		}
	}
	return err
}

func (b *Brokers[C]) connect(lookUp context.Context, l *link[C]) error {
	if b.ctx.Err() != nil {
		return net.ErrClosed
	}
	defer b.noteAnswer(l)
	return b.logins.Try(lookUp, func() error {
		return b.within(lookUp, b.dialer.ConnectTimeout, func(ctx context.Context) error {
			conn, err := b.dialer.Dial(ctx, l.address)
			if err == nil {
				l.conn = &conn
			}
			if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
				return lookup.Refused(err) // The broker has sent a TLS alert, as it does for a bad client certificate.
			}
			return err
		})
	})
}

func (b *Brokers[C]) noteAnswer(l *link[C]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	l.answeredAt = time.Time{}
	if l.conn != nil {
		l.answeredAt = time.Now()
	}
}

// within calls f with the values of a look-up's context, until timeout or Close.
func (b *Brokers[C]) within(lookUp context.Context, timeout time.Duration, f func(ctx context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(lookUp), timeout)
	defer cancel()
	defer context.AfterFunc(b.ctx, cancel)()
	if err := report.Guard(func() error { return f(ctx) }); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// LoginFailure marks the error of a connection that has begun to log in, unless
// it cannot be a refusal. Some brokers refuse a login by hanging up.
func LoginFailure(err error) error {
	if !lookup.MayBeRefusal(err) {
		return err
	}
	return lookup.Refused(err)
}
