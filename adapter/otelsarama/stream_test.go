package otelsarama

import (
	"math/rand/v2"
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

func TestARelayKnowsHowManyWereTakenWhateverItsRoom(t *testing.T) {
	for saramas, room := range map[int]int{0: 0, 7: 0, 8: 1, 256: 32, 10_000: 32} {
		synctest.Test(t, func(t *testing.T) {
			const messages = 300
			s, channel, random := &stream{}, make(channelFeed, saramas), rand.New(rand.NewPCG(1, uint64(saramas)))
			relayed := s.attach(channel, fetch.At(0), false, false, nil)
			assert.Equal(t, room, cap(relayed))
			go func() {
				defer close(channel)
				for offset := range int64(messages) {
					channel <- &sarama.ConsumerMessage{Offset: offset, Value: []byte("12")}
				}
			}()
			for taken, bytes := int64(0), 0; taken < messages; {
				for range min(random.Int64N(50), messages-taken) {
					assert.Equal(t, taken, (<-relayed).Offset)
					taken++
				}
				synctest.Wait()
				claim, progress := s.claim(false, new(commits))
				bytes += progress.Bytes
				assert.Equal(t, fetch.At(taken), claim.Position)
				assert.EqualValues(t, 2*taken, bytes)
				assert.Equal(t, taken == messages, claim.Drained)
			}
		})
	}
}
