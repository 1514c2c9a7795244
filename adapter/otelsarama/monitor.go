package otelsarama

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Monitor reports the metrics of the handlers that it wraps, for a framework
// that builds the consumer group itself.
type Monitor struct {
	options config.Config
	cfg     sarama.Config
	streams streams
	commits commits
	loop    loop

	instruments *consumer.Instruments
	cluster     *cluster
	grouped     bool
	calls       stack.Calls[fetch.TopicPartition] // of ConsumeClaim, and with no topic of Cleanup

	mu       sync.Mutex
	sessions []*session
}

// NewMonitor takes the arguments that the framework builds its group with. Until it is closed, it
// reports and connects as [WrapConsumerGroup] does, except that it cannot see whole rebalances.
func NewMonitor(addrs []string, groupID string, cfg *sarama.Config, opts ...otelkafka.Option) (*Monitor, error) {
	return newRelayMonitor(addrs, groupID, true, cfg, opts)
}

func newRelayMonitor(addrs []string, groupID string, grouped bool, cfg *sarama.Config, opts []otelkafka.Option) (*Monitor, error) {
	m, err := newMonitor(cfg, opts)
	if err != nil {
		return nil, err
	}
	if err := m.cfg.Validate(); err != nil {
		return nil, fmt.Errorf("otelsarama: cfg: %w", err)
	}
	m.grouped = grouped
	if err := m.start(addrs, groupID); err != nil {
		return nil, err
	}
	return m, nil
}

func newMonitor(cfg *sarama.Config, opts []otelkafka.Option) (*Monitor, error) {
	options, err := config.New(opts)
	if err != nil {
		return nil, fmt.Errorf("otelsarama: %w", err)
	}
	if cfg == nil {
		cfg = sarama.NewConfig()
	}
	options.ErrorCode = errorCode
	m := &Monitor{options: options, cfg: *cfg}
	m.streams.all = map[fetch.TopicPartition]*stream{}
	return m, nil
}

// intercept returns the Config for sarama: a copy that shows us each message
// as it enters a channel. Without a buffer there is no length to go by, and
// messages are relayed.
func (m *Monitor) intercept(grouped bool) *sarama.Config {
	m.grouped = grouped
	m.streams.intercepted, m.streams.unannounced = m.cfg.ChannelBufferSize > 0, grouped
	if m.streams.intercepted {
		// Ours comes first, since the others may change the message.
		m.cfg.Consumer.Interceptors = slices.Concat([]sarama.ConsumerInterceptor{&m.streams}, m.cfg.Consumer.Interceptors)
	}
	return &m.cfg
}

func (m *Monitor) start(addrs []string, groupID string) (err error) {
	m.cluster, m.options.Brokers = newCluster(addrs, m.cfg), slices.Clone(addrs)
	source := fetch.Source{Claims: m.claims}
	if len(addrs) > 0 {
		source.Topics, source.Offsets, source.Peek = m.cluster.topics, m.cluster.offsets, m.cluster.peek
		source.Configs, source.Timeout = m.cluster.configs, m.cluster.brokers.Timeout()
		source.ClusterID, source.Subscription = m.cluster.id.Get, m.loop.subscription
	}
	if !m.cfg.Version.IsAtLeast(sarama.V0_11_0_0) {
		source.Peek = nil // The application reads a format that has no markers.
	}
	if len(addrs) > 0 && groupID != "" {
		source.Commits = func(ctx context.Context, _ []fetch.TopicPartition) (map[fetch.TopicPartition]fetch.Offset, error) {
			return m.cluster.committed(ctx, groupID)
		}
		source.Discover = func(ctx context.Context) (bool, error) { return m.commits.lookUp(ctx, m.cluster, groupID) }
	}
	if m.instruments, err = consumer.Open(m.options, m.cfg.ClientID, groupID, source); err != nil {
		return fmt.Errorf("otelsarama: %w", err)
	}
	m.instruments.Signs.Add(m.describe)
	m.instruments.Signs.Explain(m.explain)
	return nil
}

// claims goes by the sessions, since a handler that is stuck never returns
// from a claim that has been taken away.
func (m *Monitor) claims(claims []fetch.Claim) ([]fetch.Claim, bool) {
	if m.streams.intercepted {
		m.streams.awaitSends()
	}
	if !m.grouped {
		for _, s := range m.streams.list() {
			claims = append(claims, m.claim(s))
		}
		return claims, true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, session := range m.sessions {
		if session.ctx.Err() != nil {
			continue
		}
		for topic, partitions := range session.inner.Claims() {
			for _, partition := range partitions {
				claim := fetch.Claim{TopicPartition: fetch.TopicPartition{Topic: topic, Partition: partition}}
				if s := m.streams.find(claim.TopicPartition); s != nil {
					claim = m.claim(s)
				} else if session.settingUp.Load() {
					claim.Origin = m.origin(claim.TopicPartition)
					m.commits.describe(&claim, true)
				}
				claims = append(claims, claim)
			}
		}
	}
	return claims, true
}

// origin is where sarama will begin a partition once Setup has returned.
func (m *Monitor) origin(tp fetch.TopicPartition) fetch.Offset {
	commit, answered := m.commits.current(tp)
	switch {
	case !answered:
		return fetch.Offset{}
	case commit == fetch.Offset{} && m.cfg.Consumer.Offsets.Initial == sarama.OffsetOldest:
		return fetch.Earliest()
	default:
		return commit // Without one, sarama has yet to look for the log's end.
	}
}

// claim also brings the totals up to date, which costs nothing per message this way.
func (m *Monitor) claim(s *stream) fetch.Claim {
	// Under read_committed the end is the last stable offset, which sarama does not show.
	claim, progress := s.claim(!m.cluster.readCommitted, &m.commits)
	if progress.Records > 0 {
		m.instruments.Fetch.Polled(progress)
	}
	return claim
}

// countLast takes the last of a stream, where the application must not wait for
// sends. Its position tells the next session whether it reads the same records again.
func (m *Monitor) countLast(s *stream) {
	offered, _ := s.unsent()
	s.markSent(offered)
	m.instruments.Fetch.Polled(s.last())
}

// wantCommits has the group's committed offsets looked up at once.
func (m *Monitor) wantCommits(fresh bool) {
	m.commits.want(fresh)
	m.instruments.Fetch.Refresh()
}

// follow starts to follow a partition's messages, and returns the channel for
// the application. stop ends a relay.
func (m *Monitor) follow(s *stream, from feed, offset int64, stop <-chan struct{}) <-chan *sarama.ConsumerMessage {
	m.instruments.Fetch.Revoked(s.TopicPartition) // What is known is of an earlier claim.
	// Sarama does not say which offset it has found for the log's end, but
	// begins with it as the high watermark, also under read_committed.
	origin := consumer.Symbolic(offset)
	if offset == sarama.OffsetNewest {
		origin = fetch.At(from.HighWaterMarkOffset())
	}
	m.instruments.Fetch.Moved(s.TopicPartition, origin) // The session may be over before its claims are read.
	defer m.instruments.Fetch.Refresh()
	return s.attach(from, origin, offset < 0, m.streams.intercepted, stop)
}

// Close ends the gauges. Wrapped handlers go on working. It may be called more
// than once, from any goroutine.
func (m *Monitor) Close() error {
	m.close()
	return nil
}

func (m *Monitor) close() {
	m.instruments.Close()
	m.cluster.brokers.Close()
}
