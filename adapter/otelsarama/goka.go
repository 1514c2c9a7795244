package otelsarama

import (
	"errors"
	"slices"

	"github.com/IBM/sarama"

	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// GokaGroupBuilder returns a builder for goka.WithConsumerGroupBuilder, which calls
// [NewConsumerGroup]. goka has no getter for its settings, so cfg must be
// goka.DefaultConfig(), or what you gave to goka.ReplaceGlobalConfig. It is not changed.
func GokaGroupBuilder(cfg *sarama.Config, opts ...otelkafka.Option) func(brokers []string, group, clientID string) (sarama.ConsumerGroup, error) {
	return func(brokers []string, group, clientID string) (sarama.ConsumerGroup, error) {
		own, err := gokaConfig(cfg, clientID)
		if err != nil {
			return nil, err
		}
		return NewConsumerGroup(brokers, group, own, opts...)
	}
}

// GokaTableBuilder is like [GokaGroupBuilder], for goka.WithConsumerSaramaBuilder and
// goka.WithViewConsumerSaramaBuilder. It calls [NewConsumer] with [otelkafka.WithChangelog].
func GokaTableBuilder(cfg *sarama.Config, opts ...otelkafka.Option) func(brokers []string, clientID string) (sarama.Consumer, error) {
	opts = slices.Concat([]otelkafka.Option{otelkafka.WithChangelog(true)}, opts)
	return func(brokers []string, clientID string) (sarama.Consumer, error) {
		own, err := gokaConfig(cfg, clientID)
		if err != nil {
			return nil, err
		}
		return NewConsumer(brokers, own, opts...)
	}
}

// gokaConfig refuses nil, since sarama's defaults lack the balance strategy that keeps goka's partitions together.
func gokaConfig(cfg *sarama.Config, clientID string) (*sarama.Config, error) {
	if cfg == nil {
		return nil, errors.New("otelsarama: cfg is nil: give goka.DefaultConfig(), or your own")
	}
	own := *cfg
	own.ClientID = clientID
	return &own, nil
}
