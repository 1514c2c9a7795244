package suite

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
)

// Gate is a broker's listener, which can make the broker hang or seem down.
type Gate struct {
	net.Listener
	security *Security

	mu      sync.Mutex
	changed sync.Cond
	hung    bool
	down    bool
	open    map[*gatedConn]bool
	dials   int
}

func newGate(network, address string, security *Security) (*Gate, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), network, address)
	g := &Gate{Listener: listener, security: security, open: map[*gatedConn]bool{}}
	g.changed.L = &g.mu
	return g, err
}

// Hang makes the broker take connections but read no request.
func (g *Gate) Hang() { g.set(true, false) }

// Drop closes the broker's connections, and each new one.
func (g *Gate) Drop() { g.set(false, true) }

// Restore undoes Hang and Drop.
func (g *Gate) Restore() { g.set(false, false) }

// Dials returns how many connections the broker has had.
func (g *Gate) Dials() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.dials
}

func (g *Gate) set(hung, down bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hung, g.down = hung, down
	g.changed.Broadcast()
	if down {
		for conn := range g.open {
			_ = conn.Conn.Close() // The broker's own Close follows.
		}
	}
}

// Accept implements [net.Listener].
func (g *Gate) Accept() (net.Conn, error) {
	raw, err := g.Listener.Accept()
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	conn := &gatedConn{raw, g}
	g.open[conn] = true
	g.dials++
	if g.down {
		_ = raw.Close() // The broker's first read then fails.
	}
	if g.security != nil {
		return tls.Server(conn, g.security.Certificate.Server), nil
	}
	return conn, nil
}

// Close implements [net.Listener], and ends the connections too.
func (g *Gate) Close() error {
	g.Drop()
	return g.Listener.Close()
}

type gatedConn struct {
	net.Conn
	gate *Gate
}

func (c *gatedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	for c.gate.hung {
		c.gate.changed.Wait()
	}
	return n, err
}

func (c *gatedConn) Close() error {
	c.gate.mu.Lock()
	delete(c.gate.open, c)
	c.gate.mu.Unlock()
	return c.Conn.Close()
}
