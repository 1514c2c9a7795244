//go:build newest

package saramadriver

import "github.com/IBM/sarama"

// Newest says that sarama has cooperative rebalances, and tells why a session has ended.
const Newest = true

func cooperative() []sarama.BalanceStrategy {
	return []sarama.BalanceStrategy{sarama.NewBalanceStrategyCooperativeSticky()}
}
