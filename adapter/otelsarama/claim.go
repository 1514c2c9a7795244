package otelsarama

import "github.com/IBM/sarama"

// withMessages returns claim with another channel, and the interfaces that it had.
func withMessages(claim sarama.ConsumerGroupClaim, messages <-chan *sarama.ConsumerMessage) sarama.ConsumerGroupClaim {
	if own, ok := claim.(ownClaim); ok {
		return relayedOwnClaim{own, messages}
	}
	return relayedClaim{claim, messages}
}

// relayedClaim is a claim whose messages come through us.
type relayedClaim struct {
	sarama.ConsumerGroupClaim
	messages <-chan *sarama.ConsumerMessage
}

func (c relayedClaim) Messages() <-chan *sarama.ConsumerMessage { return c.messages }

// ownClaim is a claim as sarama makes it, which a handler can also pause.
type ownClaim interface {
	sarama.ConsumerGroupClaim
	sarama.PartitionConsumer
}

type relayedOwnClaim struct {
	ownClaim
	messages <-chan *sarama.ConsumerMessage
}

func (c relayedOwnClaim) Messages() <-chan *sarama.ConsumerMessage { return c.messages }
