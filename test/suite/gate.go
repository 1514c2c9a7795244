package suite

import (
	"crypto/tls"
	"encoding/binary"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Gate is a broker's listener, which can make the broker hang or seem down, and counts its traffic.
type Gate struct {
	net.Listener
	security *Security

	mu      sync.Mutex
	changed sync.Cond
	hung    bool
	down    bool
	open    map[*gatedConn]bool
	dials   int
	used    int
	delay   time.Duration
	peeked  int
	traffic Traffic
}

func newGate(listener net.Listener, security *Security) *Gate {
	g := &Gate{Listener: listener, security: security, open: map[*gatedConn]bool{}}
	g.changed.L = &g.mu
	return g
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

// Used returns how many of those have carried a request. It needs a cluster without TLS.
func (g *Gate) Used() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.used
}

// Open returns how many connections the broker has. On a cluster without TLS, those of [Cluster.Client] are left out,
// because a leak could hide behind the ones that it closes when idle.
func (g *Gate) Open() (count int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for conn := range g.open {
		if conn.clientID != stageClientID {
			count++
		}
	}
	return count
}

// PeekedBytes returns the size of all responses to peeks. It needs a cluster without TLS.
func (g *Gate) PeekedBytes() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.peeked
}

// Traffic counts a broker's requests, and the bytes of those and their responses.
type Traffic struct{ Requests, Bytes int }

// Traffic returns all that there has been. It needs a cluster without TLS.
func (g *Gate) Traffic() Traffic {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.traffic
}

// DelayConnections makes each new connection wait for that long before its first answer.
func (g *Gate) DelayConnections(delay time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.delay = delay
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
	conn := &gatedConn{Conn: raw, gate: g, readyAt: time.Now().Add(g.delay)}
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
	gate    *Gate
	readyAt time.Time

	// The gate's lock guards these.
	request  []byte // as much of the next one as has come
	clientID string // in the last request
	peeking  bool   // the last request was a peek
	used     bool
}

// longestPeekWait tells a peek from the application's Fetch, which waits for data.
const longestPeekWait = 10

// noteRequests takes bytes that the broker has read.
func (c *gatedConn) noteRequests(p []byte) {
	for c.request = append(c.request, p...); len(c.request) >= 4; {
		size := 4 + int(binary.BigEndian.Uint32(c.request))
		if len(c.request) < size {
			return
		}
		if !c.used {
			c.used = true
			c.gate.used++
		}
		c.gate.traffic.Requests++
		c.gate.traffic.Bytes += size
		c.clientID, c.peeking = readRequest(c.request[4:size])
		c.request = c.request[size:]
	}
}

func readRequest(request []byte) (clientID string, isPeek bool) {
	header := kbin.Reader{Src: request}
	key, fetch := header.Int16(), kmsg.FetchRequest{Version: header.Int16()}
	header.Int32() // the correlation id
	if id := header.NullableString(); id != nil {
		clientID = *id
	}
	if key != fetch.Key() {
		return clientID, false
	}
	if fetch.IsFlexible() {
		kmsg.SkipTags(&header)
	}
	return clientID, fetch.ReadFrom(header.Src) == nil && fetch.MaxWaitMillis <= longestPeekWait
}

func (c *gatedConn) Write(p []byte) (int, error) {
	time.Sleep(time.Until(c.readyAt))
	c.gate.mu.Lock()
	c.gate.traffic.Bytes += len(p)
	if c.peeking {
		c.gate.peeked += len(p)
	}
	c.gate.mu.Unlock()
	return c.Conn.Write(p)
}

func (c *gatedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	for c.gate.hung {
		c.gate.changed.Wait()
	}
	if c.gate.security == nil {
		c.noteRequests(p[:n])
	}
	return n, err
}

func (c *gatedConn) Close() error {
	c.gate.mu.Lock()
	delete(c.gate.open, c)
	c.gate.mu.Unlock()
	return c.Conn.Close()
}
