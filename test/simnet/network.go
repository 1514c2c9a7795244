// Package simnet is a network in memory for tests on the fake clock of
// testing/synctest, which cannot pass time while a goroutine waits on a socket.
//
// It adds to [kfake.VirtualNetwork] what clients meet in life: data that takes
// time to arrive, writes that do not wait for the reader, the errors of TCP, and
// processes that die.
package simnet

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// firstPort is that of the first listener which leaves the choice to the network.
const firstPort = 9092

// Network connects hosts to listeners. It must be made and used in one bubble.
type Network struct {
	virtual   kfake.VirtualNetwork
	seed      uint64
	listeners atomic.Int32
}

// New returns a network whose delays follow from seed.
func New(seed uint64) *Network { return &Network{seed: seed} }

// Listen is like [net.Listen] for an address on loopback.
func (n *Network) Listen(network, address string) (net.Listener, error) {
	if host, anyPort := strings.CutSuffix(address, ":0"); anyPort {
		address = fmt.Sprint(host, ":", firstPort+n.listeners.Add(1)-1)
	}
	listener, err := n.virtual.Listen(network, address)
	if err != nil {
		return nil, err
	}
	return tcpListener{listener, tcpAddress(address)}, nil
}

type tcpListener struct {
	net.Listener
	address net.Addr
}

func (l tcpListener) Addr() net.Addr { return l.address }

func tcpAddress(address string) *net.TCPAddr {
	parsed, _ := netip.ParseAddrPort(address) // Only errors and logs show it.
	return net.TCPAddrFromAddrPort(parsed)
}

// delay is how long a message takes that is sent now. It is mostly under 2 ms, and
// one in 50 takes up to 200 ms. It depends on the message and the moment, and not
// on a shared sequence, so the order in which goroutines happen to run cannot change it.
func (n *Network) delay(port, bytes int) time.Duration {
	random := rand.New(rand.NewPCG(n.seed^uint64(port)<<32^uint64(bytes), uint64(time.Now().UnixNano())))
	longest := 2 * time.Millisecond
	if random.IntN(50) == 0 {
		longest = 200 * time.Millisecond
	}
	const shortest = 100 * time.Microsecond
	return shortest + time.Duration(random.Int64N(int64(longest-shortest)))
}

// Host is one process's side of the network.
type Host struct {
	network *Network

	mu    sync.Mutex
	dead  bool
	conns map[*conn]bool
}

// NewHost adds a host.
func (n *Network) NewHost() *Host { return &Host{network: n, conns: map[*conn]bool{}} }

// Dial is like [net.Dialer.DialContext]. It takes time even when it fails, or a
// client that tries again at once would keep the clock from moving.
func (h *Host) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	remote := tcpAddress(address)
	failure := func(err error) error { return &net.OpError{Op: "dial", Net: network, Addr: remote, Err: err} }
	select {
	case <-ctx.Done():
		return nil, failure(ctx.Err())
	case <-time.After(h.network.delay(remote.Port, 0)):
	}
	if h.isDead() {
		return nil, failure(syscall.ENETUNREACH)
	}
	server, err := h.network.virtual.DialContext(ctx, network, address)
	if err != nil {
		return nil, failure(syscall.ECONNREFUSED)
	}
	c := connect(h, server, remote)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.conns[c] = true; h.dead {
		c.cut()
	}
	return c, nil
}

// Kill does to the host's connections what the death of a process does: they
// close, what was written before still arrives, and nothing more is ever sent.
func (h *Host) Kill() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dead = true
	for c := range h.conns {
		c.cut()
	}
}

func (h *Host) isDead() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.dead
}

func (h *Host) forget(c *conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.conns, c)
}
