//go:build cgo

package otelconfluent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

// firstLoginWait is how long a new handle is left alone before its errors are read.
const firstLoginWait = 100 * time.Millisecond

var errClosed = errors.New("the consumer is closed")

// cluster makes look-ups through a handle of its own. On the application's, a
// look-up waits behind the long poll, and Close would have to wait for it.
type cluster struct {
	settings
	cfg         kafka.ConfigMap
	credentials credentials
	logins      lookup.Logins
	unreadable  unreadable
	id          consumer.ClusterID

	// opening is held by whoever makes a handle, since the others can use it too.
	opening chan struct{}

	mu      sync.Mutex          // also guards the handles' users
	handles map[purpose]*handle // nil once closed
}

// purpose is what a handle is for. Its settings are fixed, so two rare kinds of peek each need their own.
type purpose uint8

const (
	general           purpose = iota
	behindTransaction         // reads under read_uncommitted
	measuring                 // logs the size of each batch
)

func (p purpose) settings() kafka.ConfigMap {
	switch p {
	case behindTransaction:
		return kafka.ConfigMap{"isolation.level": "read_uncommitted"}
	case measuring:
		return measuringSettings()
	default:
		return nil
	}
}

type handle struct {
	*kafka.Consumer
	admin   *kafka.AdminClient
	purpose purpose

	// Whoever holds cluster.opening may change these.
	has      *login // the credentials that it has been given
	loggedIn bool

	// polling is held to read its events, which a peek needs to have to itself.
	polling chan struct{}

	timeouts sync.Map // by id, how long to wait for each broker that has answered since the last trouble

	// Only metadata changes these. A handle that has hung is closed, and the next look-up makes another.
	replaceable, hung atomic.Bool

	users int
	idle  *time.Timer
}

func newCluster(cfg kafka.ConfigMap, s settings, refresh time.Duration) *cluster {
	return &cluster{
		settings: s, cfg: lookUpConfig(cfg), unreadable: unreadable{refresh: refresh},
		opening: make(chan struct{}, 1), handles: map[purpose]*handle{},
	}
}

// take waits for a channel that serves as a lock.
func take(ctx context.Context, lock chan struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return lookup.Routine(ctx.Err()) // Whoever holds it reports the cause.
	}
}

// borrow returns a handle that has logged in. Give it back, with the error that it gave.
func (c *cluster) borrow(ctx context.Context, p purpose) (*handle, error) {
	if err := take(ctx, c.opening); err != nil {
		return nil, err
	}
	defer func() { <-c.opening }()
	if err := c.credentials.renewToken(ctx); err != nil {
		return nil, err
	}
	h, err := c.existing(p)
	switch {
	case err != nil:
		return nil, err
	case h != nil && h.loggedIn:
		err = c.credentials.give(h)
	default:
		err = c.logins.Try(ctx, func() (err error) {
			if h == nil {
				if h, err = c.open(p); err != nil {
					return err
				}
			}
			return c.logIn(ctx, h)
		})
	}
	if err != nil && h != nil {
		c.giveBack(h, err)
	}
	return h, err
}

func (c *cluster) existing(p purpose) (*handle, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.handles == nil {
		return nil, errClosed
	}
	h := c.handles[p]
	if h != nil {
		h.users++
	}
	return h, nil
}

func (c *cluster) open(p purpose) (_ *handle, err error) {
	h := &handle{purpose: p, polling: make(chan struct{}, 1), users: 1}
	cfg := maps.Clone(c.cfg)
	maps.Copy(cfg, p.settings())
	if h.Consumer, err = newWithoutPluginKeys(cfg); err != nil {
		return nil, err
	}
	if h.admin, err = kafka.NewAdminClientFromConsumer(h.Consumer); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	h.idle = time.AfterFunc(consumer.IdleTimeout, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if h.users == 0 {
			c.retire(h)
		}
	})
	if c.handles != nil {
		c.handles[p] = h
	}
	return h, nil
}

var unknownKey = regexp.MustCompile(`No such configuration property: "(.*)"`)

// newWithoutPluginKeys leaves out the keys that librdkafka does not know. The
// application's handle has taken them, so they are those of its plugins, which ours lacks.
func newWithoutPluginKeys(cfg kafka.ConfigMap) (*kafka.Consumer, error) {
	for {
		made, err := kafka.NewConsumer(&cfg)
		if err == nil {
			return made, nil
		}
		match, before := unknownKey.FindStringSubmatch(err.Error()), len(cfg)
		if match != nil {
			delete(cfg, match[1])
		}
		if len(cfg) == before {
			return nil, err
		}
	}
}

// logIn waits for a handle's first answer. librdkafka repeats a refused login for
// as long as a request waits, so the waits begin short, and its errors are read between them.
func (c *cluster) logIn(ctx context.Context, h *handle) error {
	var cause error
	for wait := firstLoginWait; ctx.Err() == nil; wait *= 2 {
		if err := c.credentials.give(h); err != nil {
			return err
		}
		_, err := h.GetMetadata(nil, false, min(int(wait.Milliseconds()), millisLeft(ctx)))
		if err == nil {
			h.loggedIn = true
			return nil
		}
		if !timedOut(err) { // Else the login is behind it, and the broker is only slow.
			wait = min(wait, lookup.Deadline/2)
		}
		cause = cmp.Or(h.drain(), cause)
		if errors.Is(cause, lookup.ErrLogin) {
			break
		}
	}
	return cmp.Or(cause, lookup.Routine(ctx.Err()))
}

// giveBack closes a handle whose login was refused, since nothing else stops it from trying, and one that has hung.
func (c *cluster) giveBack(h *handle, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h.users--
	h.idle.Reset(consumer.IdleTimeout)
	if errors.Is(err, lookup.ErrLogin) || h.hung.Load() || c.handles[h.purpose] != h {
		c.retire(h)
	}
}

// retire closes a handle once it has no users. The caller holds the lock.
func (c *cluster) retire(h *handle) {
	if c.handles[h.purpose] == h {
		delete(c.handles, h.purpose)
	}
	if h.users == 0 {
		h.users = -1 // It is closed once.
		h.idle.Stop()
		go func() { _ = h.Close() }() // It waits for librdkafka's threads, and cannot fail here.
	}
}

// close does not wait: the look-ups have been cancelled, but may still hold handles.
func (c *cluster) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range c.handles {
		c.retire(h)
	}
	c.handles = nil
}
