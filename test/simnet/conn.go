package simnet

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// conn is the client's end of a connection. Goroutines carry its data to and from the server's end.
type conn struct {
	net.Conn
	far    net.Conn // the other end of the client's pipe
	host   *Host
	remote *net.TCPAddr
	closed atomic.Bool
}

func connect(host *Host, server net.Conn, remote *net.TCPAddr) *conn {
	near, far := net.Pipe()
	delay := func(bytes int) time.Duration { return host.network.delay(remote.Port, bytes) }
	go carry(server, far, delay)
	go carry(far, server, delay)
	return &conn{Conn: near, far: far, host: host, remote: remote}
}

const (
	// packetBytes is the most that travels in one piece.
	packetBytes = 64 << 10

	// packetsInFlight is how many can be written before a writer has to wait for the reader.
	packetsInFlight = 64
)

// buffers spares tests that open thousands of connections most of their garbage.
var buffers = sync.Pool{New: func() any { return new([packetBytes]byte) }}

type packet struct {
	data    []byte
	arrives time.Time
}

// carry copies in order and with delays until from ends, and then closes to.
func carry(to, from net.Conn, delay func(bytes int) time.Duration) {
	inFlight := make(chan packet, packetsInFlight)
	defer close(inFlight)
	go func() {
		defer to.Close()
		for p := range inFlight {
			time.Sleep(time.Until(p.arrives))
			_, _ = to.Write(p.data) // Data for a closed end is lost, as on TCP.
		}
	}()
	buffer := buffers.Get().(*[packetBytes]byte)
	defer buffers.Put(buffer)
	for {
		n, err := from.Read(buffer[:])
		if err != nil {
			return
		}
		inFlight <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay(n))}
	}
}

func (c *conn) cut() { _ = c.far.Close() } // A pipe's Close never fails.

// asTCP gives a pipe's error the form by which clients tell whether to try again.
func (c *conn) asTCP(op string, err error) error {
	if !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	if err = syscall.EPIPE; c.closed.Load() {
		err = net.ErrClosed
	}
	return &net.OpError{Op: op, Net: "tcp", Addr: c.remote, Err: err}
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return n, c.asTCP("read", err)
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.asTCP("write", err)
}

func (c *conn) Close() error {
	c.closed.Store(true)
	c.host.forget(c)
	return c.Conn.Close()
}

func (c *conn) RemoteAddr() net.Addr { return c.remote }

// deadlineSet hides that a pipe refuses a deadline once its other end has closed. A socket does not know yet.
func (c *conn) deadlineSet(err error) error {
	if !c.closed.Load() {
		return nil
	}
	return c.asTCP("set", err)
}

func (c *conn) SetDeadline(t time.Time) error     { return c.deadlineSet(c.Conn.SetDeadline(t)) }
func (c *conn) SetReadDeadline(t time.Time) error { return c.deadlineSet(c.Conn.SetReadDeadline(t)) }
func (c *conn) SetWriteDeadline(t time.Time) error {
	return c.deadlineSet(c.Conn.SetWriteDeadline(t))
}
