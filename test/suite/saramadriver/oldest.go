//go:build !newest

package saramadriver

import "github.com/IBM/sarama"

// Newest says that sarama has cooperative rebalances, and tells why a session has ended.
const Newest = false

func cooperative() []sarama.BalanceStrategy { panic("this sarama has no cooperative rebalances") }
