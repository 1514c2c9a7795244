package saramadriver

import (
	"cmp"
	"time"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"

	"github.com/kafkaotel/kafka-otel/test/suite"
)

// Config translates cfg.
func Config(cfg suite.Config) *sarama.Config {
	c := sarama.NewConfig()
	c.ClientID = cmp.Or(cfg.ClientID, c.ClientID)
	c.Metadata.AllowAutoTopicCreation = false
	c.Consumer.Group.Session.Timeout = suite.LongSession
	if !cfg.Unhurried {
		c.Net.ReadTimeout = 2 * suite.SessionTimeout // The default is as long as a test's patience.
		c.Metadata.Retry.Backoff, c.Consumer.Retry.Backoff, c.Consumer.Group.Rebalance.Retry.Backoff = backoff, backoff, backoff
		c.Consumer.MaxWaitTime, c.Consumer.Group.Heartbeat.Interval = 100*time.Millisecond, 100*time.Millisecond
		c.Consumer.Group.Session.Timeout, c.Consumer.Group.Rebalance.Timeout = cfg.SessionTimeout(), suite.SessionTimeout
	}
	c.Consumer.Offsets.Initial = sarama.OffsetOldest
	c.Consumer.Offsets.AutoCommit.Enable, c.Consumer.Offsets.AutoCommit.Interval = cfg.AutoCommit, cfg.CommitInterval()
	switch cfg.Protocol {
	case suite.Cooperative:
		c.Consumer.Group.Rebalance.GroupStrategies = cooperative()
	case unassigned:
		c.Consumer.Group.Rebalance.GroupStrategies = []sarama.BalanceStrategy{assignNothing{sarama.NewBalanceStrategyRange()}}
	default:
	}
	if cfg.AtEnd {
		c.Consumer.Offsets.Initial = sarama.OffsetNewest
	}
	if cfg.ReadCommitted {
		c.Consumer.IsolationLevel = sarama.ReadCommitted
	}
	if s := cfg.Security; s != nil {
		c.Net.TLS.Enable, c.Net.TLS.Config = true, s.Certificate.Client
		c.Net.SASL.Enable, c.Net.SASL.Mechanism, c.Net.SASL.User, c.Net.SASL.Password = true, sarama.SASLTypeSCRAMSHA256, s.User, s.Password
		c.Net.SASL.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return new(scramClient) }
	}
	if cfg.Token != nil {
		c.Net.SASL.Enable, c.Net.SASL.Mechanism, c.Net.SASL.TokenProvider = true, sarama.SASLTypeOAuth, tokenProvider(cfg.Token)
	}
	return c
}

const backoff = 50 * time.Millisecond

// unassigned is for a Setup that panics, after which sarama would leave a
// goroutine behind for each partition.
const unassigned suite.Protocol = "no partitions"

type assignNothing struct{ sarama.BalanceStrategy }

func (assignNothing) Plan(map[string]sarama.ConsumerGroupMemberMetadata, map[string][]int32) (sarama.BalanceStrategyPlan, error) {
	return sarama.BalanceStrategyPlan{}, nil
}

type scramClient struct{ *scram.ClientConversation }

func (c *scramClient) Begin(user, password, authorizationID string) error {
	client, err := scram.SHA256.NewClient(user, password, authorizationID)
	if err == nil {
		c.ClientConversation = client.NewConversation()
	}
	return err
}

type tokenProvider func() string

func (p tokenProvider) Token() (*sarama.AccessToken, error) {
	return &sarama.AccessToken{Token: p()}, nil
}
