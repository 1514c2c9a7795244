package otelkafkago

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
)

func clientID(dialer *kafka.Dialer) string { return cmp.Or(dialer.ClientID, kafka.DefaultClientID) }

// dial connects as the application's Dialer does, and then takes the connection
// over. kafka-go's own Client would send a request for each partition.
func dial(ctx context.Context, dialer kafka.Dialer, address string) (*protocol.Conn, error) {
	var conn net.Conn
	connect, security := dialer.DialFunc, dialer.TLS
	if connect == nil {
		connect = (&net.Dialer{LocalAddr: dialer.LocalAddr, FallbackDelay: dialer.FallbackDelay, KeepAlive: dialer.KeepAlive}).DialContext
	}
	handshaken := make(chan struct{})
	defer close(handshaken)
	dialer.TLS = nil
	dialer.DialFunc = func(dialing context.Context, network, address string) (_ net.Conn, err error) {
		if conn, err = connect(dialing, network, address); err != nil {
			return nil, err
		}
		go closeIfCancelled(ctx, conn, handshaken) // SASL has no deadline of its own.
		if security != nil {
			own := security.Clone()
			host, _, _ := net.SplitHostPort(address)
			own.ServerName = cmp.Or(own.ServerName, host)
			conn = tls.Client(conn, own)
		}
		return conn, nil
	}
	mechanism := &watchedMechanism{Mechanism: dialer.SASLMechanism}
	if dialer.SASLMechanism != nil {
		dialer.SASLMechanism = mechanism
	}
	authenticated, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil && (mechanism.began || errors.Is(err, kafka.UnsupportedSASLMechanism)) {
		return nil, consumer.LoginFailure(err)
	} else if err != nil {
		return nil, err
	}
	supported, err := authenticated.ApiVersions()
	if err != nil {
		return nil, errors.Join(err, authenticated.Close())
	}
	versions := map[protocol.ApiKey]int16{}
	for _, api := range supported {
		key := protocol.ApiKey(api.ApiKey)
		versions[key] = key.SelectVersion(api.MinVersion, api.MaxVersion)
	}
	own := protocol.NewConn(conn, clientID(&dialer))
	own.SetVersions(versions)
	return own, nil
}

// watchedMechanism notes that a login has begun.
type watchedMechanism struct {
	sasl.Mechanism
	began bool
}

func (m *watchedMechanism) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	m.began = true
	return m.Mechanism.Start(ctx)
}

func closeIfCancelled(ctx context.Context, conn net.Conn, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
		select {
		case <-done:
		default:
			_ = conn.Close() // The handshake then fails, and says so.
		}
	}
}

// roundTrip sends req, whose response has type R.
func roundTrip[R protocol.Message](req protocol.Message) consumer.Request[*protocol.Conn, R] {
	return func(_ context.Context, conn *protocol.Conn) (typed R, _ error) {
		resp, err := conn.RoundTrip(req)
		if err != nil {
			return typed, err
		}
		typed, ok := resp.(R)
		if !ok {
			return typed, fmt.Errorf("the response to %v is a %T", req.ApiKey(), resp)
		}
		return typed, nil
	}
}
