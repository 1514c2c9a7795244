package otelsarama

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/fetch"
)

type channelFeed chan *sarama.ConsumerMessage

func (f channelFeed) Messages() <-chan *sarama.ConsumerMessage { return f }
func (channelFeed) HighWaterMarkOffset() int64                 { return 100 }

func TestAMessageOnItsWayToTheChannelIsNotHandedOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const messages, taken = 50, 3
		all, channel := streams{all: map[fetch.TopicPartition]*stream{}}, make(channelFeed, 100)
		s := all.open(fetch.TopicPartition{Topic: "t"})
		s.attach(channel, fetch.At(0), false, true, nil)
		go func() {
			for offset := range int64(messages) {
				message := &sarama.ConsumerMessage{Topic: "t", Offset: offset}
				all.OnConsume(message)
				time.Sleep(sendTime * 3 / 10)
				channel <- message
			}
		}()
		take := func(n int) {
			for range n {
				<-channel
			}
		}
		position := func() fetch.Offset {
			all.awaitSends()
			claim, _ := s.claim(false, new(commits))
			return claim.Position
		}

		take(taken)
		for len(channel) < messages-taken {
			assert.Equal(t, fetch.At(taken), position())
		}
		take(messages - taken)
		assert.Equal(t, fetch.At(messages), position())
	})
}
