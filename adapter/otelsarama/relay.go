package otelsarama

import "github.com/IBM/sarama"

// relay passes messages on one at a time, so that each is noted just as the application takes it.
func (s *stream) relay(from <-chan *sarama.ConsumerMessage, to chan<- *sarama.ConsumerMessage, stop <-chan struct{}) {
	defer close(to)
	for {
		select {
		case <-stop:
			return
		case message, open := <-from:
			if !open || !s.pass(message, to, stop) {
				return
			}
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

// hold notes that the relay has a message that the application is not ready for.
func (s *stream) hold(o offer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = true
	if s.offered == 0 {
		s.first = o.offset
	}
}
