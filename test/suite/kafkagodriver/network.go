package kafkagodriver

import (
	"context"
	"encoding/binary"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/test/simnet"
)

// dialInTurns connects a Reader to the network of a fake clock.
func dialInTurns(host *simnet.Host) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := host.Dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c := &turnTaking{Conn: conn, turn: make(chan struct{}, 1), closed: make(chan struct{})}
		c.noteClosed = sync.OnceFunc(func() { close(c.closed) })
		return c, nil
	}
}

// turnTaking holds a heartbeat or a commit back until the one before it has been answered. kafka-go sends
// both on one connection, and the second would wait for its answer on a mutex, which stops the fake clock.
// A broker works through a connection's requests one at a time, so this changes nothing that it sees.
type turnTaking struct {
	net.Conn
	turn       chan struct{}
	closed     chan struct{}
	noteClosed func()
}

func takesTurns(request []byte) bool {
	const sizeBytes, keyBytes = 4, 2
	if len(request) < sizeBytes+keyBytes {
		return false
	}
	key := kmsg.Key(binary.BigEndian.Uint16(request[sizeBytes:]))
	return key == kmsg.Heartbeat || key == kmsg.OffsetCommit
}

func (c *turnTaking) Write(p []byte) (int, error) {
	if takesTurns(p) {
		select {
		case c.turn <- struct{}{}:
		case <-c.closed:
		}
	}
	return c.Conn.Write(p)
}

func (c *turnTaking) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	select {
	case <-c.turn:
	default:
	}
	return n, err
}

func (c *turnTaking) Close() error {
	c.noteClosed()
	return c.Conn.Close()
}
