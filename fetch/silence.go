package fetch

import "time"

// silence is for how long the cluster has given no answer. It is guarded by the consumer's lock.
//
// In an outage a client soon loses its partitions, and every other sign of the
// outage ends with them. So one more answer is sought after the last has gone.
type silence struct {
	// topic is what to ask about when no partition is owned, and empty if nothing is to be asked.
	topic string

	since   time.Duration // when the first look-up began that has had no answer
	waiting bool
}

func (s *silence) asked(topic string, now time.Duration) {
	if !s.waiting {
		s.since = now
	}
	s.topic, s.waiting = topic, true
}

// answered takes an answer. last says that it was asked for without a partition.
func (s *silence) answered(last bool) {
	s.waiting = false
	if last {
		s.topic = ""
	}
}

func (s *silence) read(now time.Duration) optional[time.Duration] {
	if !s.waiting {
		return some(time.Duration(0), s.topic != "")
	}
	return some(max(now-s.since, 0), true)
}

// topicsToAsk returns owned, which are the topics of the owned partitions, or else the one that ends the silence.
func (c *consumer) topicsToAsk(owned []string, denied map[string]bool) (names []string, last bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &c.silence
	if names, last = owned, len(owned) == 0; last {
		if s.topic == "" || denied[s.topic] {
			*s = silence{}
			return nil, true
		}
		names = []string{s.topic}
	}
	s.asked(names[0], c.set.Now())
	return names, last
}
