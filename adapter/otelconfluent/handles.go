//go:build cgo

package otelconfluent

import (
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

var errClosed = errors.New("the consumer is closed")

// credentials gives a handle the application's latest token or password.
type credentials func(handle *kafka.Consumer) error

// cluster makes look-ups through handles of its own. On the application's, a
// look-up waits behind the long poll, and Close would have to wait for it.
type cluster struct {
	settings
	cfg         kafka.ConfigMap
	credentials atomic.Pointer[credentials]

	mu     sync.Mutex
	shared *handle          // for everything but peeks; made on first use
	spare  map[bool]*handle // left by the last peek, by whether it reads uncommitted records
	closed bool
	users  sync.WaitGroup // of shared
}

type handle struct {
	*kafka.Consumer
	admin       *kafka.AdminClient
	has         *credentials
	uncommitted bool // it reads behind open transactions, whatever the application does

	timeouts sync.Map // by id, how long to wait for each broker that has answered since the last trouble
}

func newCluster(cfg kafka.ConfigMap, s settings) *cluster {
	return &cluster{settings: s, cfg: lookUpConfig(cfg), spare: map[bool]*handle{}}
}

// prepare makes a handle if h is nil, and brings its credentials up to date.
func (c *cluster) prepare(h *handle, uncommitted bool) (_ *handle, err error) {
	if h == nil {
		h = &handle{uncommitted: uncommitted}
		cfg := maps.Clone(c.cfg)
		if uncommitted {
			cfg["isolation.level"] = "read_uncommitted"
		}
		if h.Consumer, err = kafka.NewConsumer(&cfg); err != nil {
			return nil, err
		}
		if h.admin, err = kafka.NewAdminClientFromConsumer(h.Consumer); err != nil {
			return nil, errors.Join(err, h.Close())
		}
	}
	if latest := c.credentials.Load(); latest != h.has {
		if err = (*latest)(h.Consumer); err == nil {
			h.has = latest
		}
	}
	return h, err
}

func (c *cluster) borrowShared() (_ *handle, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errClosed
	}
	if c.shared, err = c.prepare(c.shared, false); err != nil {
		return nil, err
	}
	c.users.Add(1)
	return c.shared, nil
}

// borrowAlone returns a handle that nobody else uses until it is given back.
func (c *cluster) borrowAlone(uncommitted bool) (*handle, error) {
	c.mu.Lock()
	spare, closed := c.spare[uncommitted], c.closed
	delete(c.spare, uncommitted)
	c.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	h, err := c.prepare(spare, uncommitted)
	if err != nil {
		c.giveBack(h)
		return nil, err
	}
	return h, nil
}

func (c *cluster) giveBack(h *handle) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if h != nil && c.spare[h.uncommitted] == nil && !c.closed {
		c.spare[h.uncommitted] = h
		return
	}
	go h.close()
}

func (h *handle) close() {
	if h != nil {
		_ = h.Close() // It fails only if it is closed already.
	}
}

// close does not wait: the look-ups have been cancelled, but still hold handles.
func (c *cluster) close() {
	go func() {
		c.mu.Lock()
		shared, spare := c.shared, c.spare
		c.shared, c.spare, c.closed = nil, nil, true
		c.mu.Unlock()
		c.users.Wait()
		shared.close()
		for _, h := range spare {
			h.close()
		}
	}()
}
