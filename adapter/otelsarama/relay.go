package otelsarama

import "github.com/IBM/sarama"

// relayRoom is how many messages a relay's channel holds, given what sarama's does. Without
// room, each message would cost two switches of goroutine. It is small, since the application
// can take that many more after a pause or a revoke.
func relayRoom(saramas int) int { return min(saramas/8, 32) }

// relay passes messages on, and notes each once it is in the application's channel.
func (s *stream) relay(from <-chan *sarama.ConsumerMessage, to chan<- *sarama.ConsumerMessage, stop <-chan struct{}) {
	defer close(to)
	for {
		var message *sarama.ConsumerMessage
		var open bool
		select {
		case message, open = <-from: // A select with one case takes no second lock.
		default:
			select {
			case message, open = <-from:
			case <-stop:
			}
		}
		if !open || !s.pass(message, to, stop) {
			return
		}
	}
}

func (s *stream) pass(message *sarama.ConsumerMessage, to chan<- *sarama.ConsumerMessage, stop <-chan struct{}) (passed bool) {
	o := offerOf(message) // The message is the application's once it is sent.
	select {
	case to <- message:
	default:
		s.hold(o)
		select {
		case to <- message:
		case <-stop:
			return false
		}
	}
	s.note(o)
	return true
}

// hold notes that the relay has a message that the application's channel has no room for.
func (s *stream) hold(o offer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = true
	if s.offered == 0 {
		s.first = o.offset
	}
}
