//go:build cgo

package otelconfluent

import (
	"sync"
	"sync/atomic"
)

// awaited is what is kept of a message until its report. A busy producer has very many, and pays for each byte and pointer here.
type awaited struct {
	topic int32 // in topicNames
	bytes int32 // The client takes no message above a gigabyte.
}

// topicNames numbers a producer's topics. The client, too, keeps each until it is closed.
type topicNames struct {
	latest atomic.Pointer[numberedTopic] // spares the lock while the topic stays the same

	mu     sync.Mutex
	byName map[string]*numberedTopic
	names  []string
}

type numberedTopic struct {
	name   string
	number int32
}

func (t *topicNames) number(name string) int32 {
	if latest := t.latest.Load(); latest != nil && latest.name == name {
		return latest.number
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	topic := t.byName[name]
	if topic == nil {
		if t.byName == nil {
			t.byName = map[string]*numberedTopic{}
		}
		topic = &numberedTopic{name, int32(len(t.names))}
		t.byName[name], t.names = topic, append(t.names, name)
	}
	t.latest.Store(topic)
	return topic.number
}

func (t *topicNames) name(number int32) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.names[number]
}
