package otelkgo

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// connection carries every kind of look-up to one broker. A second kgo.Client
// would open up to three, and ask brokers for metadata that lead none of our partitions.
type connection struct {
	net.Conn
	formatter   *kmsg.RequestFormatter
	versions    map[kmsg.Key]int16 // the highest that both the broker and the application allow
	readLimit   int32
	correlation int32
}

// lentConn is a connection that can be taken from the client that made it. From
// then on that client can neither close it nor make it time out.
type lentConn struct {
	net.Conn
	mu    sync.Mutex
	taken bool
}

func (c *lentConn) take() (net.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.Conn.SetDeadline(time.Time{}); err != nil {
		return nil, err
	}
	c.taken = true
	return c.Conn, nil
}

func (c *lentConn) unlessTaken(change func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taken {
		return nil
	}
	return change()
}

func (c *lentConn) Close() error { return c.unlessTaken(c.Conn.Close) }

func (c *lentConn) SetDeadline(t time.Time) error {
	return c.unlessTaken(func() error { return c.Conn.SetDeadline(t) })
}

func (c *lentConn) SetReadDeadline(t time.Time) error {
	return c.unlessTaken(func() error { return c.Conn.SetReadDeadline(t) })
}

func (c *lentConn) SetWriteDeadline(t time.Time) error {
	return c.unlessTaken(func() error { return c.Conn.SetWriteDeadline(t) })
}

// watchedMechanism notes that a login has begun. It also hides the mechanism's
// Close, which is the application's to call.
type watchedMechanism struct {
	sasl.Mechanism
	began *atomic.Bool
}

func (m watchedMechanism) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	m.began.Store(true)
	return m.Mechanism.Authenticate(ctx, host)
}

// dial has a short-lived client connect and log in as the application's does,
// and then takes the connection over.
func dial(dialing context.Context, application *kgo.Client, address string) (*connection, error) {
	// Mechanisms and dialers may take their credentials from the application's context.
	ctx, cancel := context.WithCancel(context.WithoutCancel(application.Context()))
	defer cancel()
	defer context.AfterFunc(dialing, cancel)()

	var lent atomic.Pointer[lentConn]
	var loggingIn atomic.Bool
	connect := option[func(context.Context, string, string) (net.Conn, error)](application, kgo.Dialer) // It includes TLS.
	clientID, readLimit := option[string](application, kgo.ClientID), option[int32](application, kgo.BrokerMaxReadBytes)
	allowed := option[*kversion.Versions](application, kgo.MaxVersions)
	opts := []kgo.Opt{
		kgo.WithContext(ctx), kgo.SeedBrokers(address), kgo.ClientID(clientID), kgo.MaxVersions(allowed), kgo.DisableClientMetrics(),
		kgo.RequestTimeoutOverhead(option[time.Duration](application, kgo.RequestTimeoutOverhead)),
		kgo.Dialer(func(ctx context.Context, network, host string) (net.Conn, error) {
			conn, err := connect(ctx, network, host)
			if err != nil {
				return nil, err
			}
			lent.Store(&lentConn{Conn: conn})
			return lent.Load(), nil
		}),
	}
	for _, mechanism := range option[[]sasl.Mechanism](application, kgo.SASL) {
		opts = append(opts, kgo.SASL(watchedMechanism{mechanism, &loggingIn}))
	}
	helper, err := kgo.NewClient(opts...)
	if err != nil {
		return nil, err
	}
	defer helper.Close()

	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "kafka-otel", otelkafka.Version()
	resp, err := req.RequestWith(ctx, helper.SeedBrokers()[0])
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil && (loggingIn.Load() || errors.Is(err, kerr.UnsupportedSaslMechanism)) {
		return nil, consumer.LoginFailure(err)
	} else if err != nil {
		return nil, err
	}
	conn, err := lent.Load().take()
	if err != nil {
		return nil, err
	}
	return &connection{
		Conn: conn, formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)),
		versions: commonVersions(resp.ApiKeys, allowed), readLimit: readLimit,
	}, nil
}

func commonVersions(offered []kmsg.ApiVersionsResponseApiKey, allowed *kversion.Versions) map[kmsg.Key]int16 {
	versions := map[kmsg.Key]int16{}
	for _, api := range offered {
		if allowed != nil {
			highest, _ := allowed.LookupMaxKeyVersion(api.ApiKey) // It is -1 for a key that is left out.
			api.MaxVersion = min(api.MaxVersion, highest)
		}
		if api.MaxVersion >= api.MinVersion {
			versions[kmsg.Key(api.ApiKey)] = api.MaxVersion
		}
	}
	return versions
}

// newestVersions are the last versions with the fields that we fill in. Later
// ones name topics by id, which not every broker gives, or take lists of groups.
var newestVersions = map[kmsg.Key]int16{
	kmsg.Metadata: 13, kmsg.ListOffsets: 7, kmsg.Fetch: 12, kmsg.DescribeConfigs: 4,
	kmsg.FindCoordinator: 3, kmsg.OffsetFetch: 7, kmsg.DescribeGroups: 6, kmsg.ConsumerGroupDescribe: 1,
	kmsg.ListGroups: 5, kmsg.ShareGroupDescribe: 1, kmsg.DescribeShareGroupOffsets: 1, kmsg.StreamsGroupDescribe: 0,
}

func newestVersion(req kmsg.Request) int16 {
	if _, batched := req.(*commitsRequest); batched {
		return lastBatchedCommits
	}
	return newestVersions[kmsg.Key(req.Key())]
}

// roundTrip sends the request that build makes, whose response has type R. Each try
// gets one of its own, since the version is written to it.
func roundTrip[R kmsg.Response](build func() kmsg.Request) consumer.Request[*connection, R] {
	return func(ctx context.Context, conn *connection) (R, error) {
		resp, err := conn.request(ctx, build())
		typed, _ := resp.(R)
		return typed, err
	}
}

func (c *connection) has(key kmsg.Key) bool {
	_, ok := c.versions[key]
	return ok
}

func (c *connection) request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	key := kmsg.Key(req.Key())
	if !c.has(key) {
		return nil, fmt.Errorf("%s: %w", key.Name(), kerr.UnsupportedVersion)
	}
	req.SetVersion(min(c.versions[key], newestVersion(req), req.MaxVersion()))
	c.correlation++
	if _, err := c.Write(c.formatter.AppendRequest(nil, req, c.correlation)); err != nil {
		return nil, err
	}
	var header struct{ Size, Correlation int32 }
	if err := binary.Read(c, binary.BigEndian, &header); err != nil {
		return nil, err
	}
	if key == kmsg.Fetch {
		lookup.Received(ctx, int64(header.Size))
	}
	if header.Size < 4 || header.Size > c.readLimit || header.Correlation != c.correlation {
		return nil, fmt.Errorf("a response of %d bytes is over BrokerMaxReadBytes, or is not to our request", header.Size)
	}
	body := kbin.Reader{Src: make([]byte, header.Size-4)} // The size counts the correlation id.
	if _, err := io.ReadFull(c, body.Src); err != nil {
		return nil, err
	}
	if req.IsFlexible() {
		kmsg.SkipTags(&body)
	}
	resp := req.ResponseKind()
	if err := resp.ReadFrom(body.Src); err != nil {
		return nil, err
	}
	if throttled, ok := resp.(kmsg.ThrottleResponse); ok {
		ms, _ := throttled.Throttle()
		lookup.Throttled(ctx, time.Duration(ms)*time.Millisecond)
	}
	return resp, nil
}
