package instrument

import (
	"iter"
	"slices"
	"time"
)

// keptTopics is how many topics are kept however long they are quiet.
const keptTopics = 100

// Topics holds a wrapper's totals by topic, where nothing says that a topic has
// ended. A total that came and went would hide a topic's rare records from a rate,
// so only a wrapper that has met many topics drops those that are quiet for 20
// windows. Its caller serialises the calls.
type Topics[T any] struct {
	set    *Set
	create func(name string) T
	byName map[string]*topicEntry[T]
	order  []*topicEntry[T] // oldest first, so that a limit on series keeps the same totals each time
	recent *topicEntry[T]   // saves hashing the name when one topic is asked for repeatedly

	// sweepAt is the number of topics at which adding one drops those that have expired.
	// Collections do that too, but there may be none.
	sweepAt int
}

type topicEntry[T any] struct {
	name   string
	usedAt time.Duration // kept up only while there are many topics, which spares the clock
	value  T
}

// NewTopics returns no topics. create makes the value of each.
func NewTopics[T any](set *Set, create func(name string) T) Topics[T] {
	return Topics[T]{set: set, create: create, byName: map[string]*topicEntry[T]{}, sweepAt: 2 * keptTopics}
}

// Use returns the value of a topic that is about to change, adding it if need be.
func (t *Topics[T]) Use(name string) *T {
	if t.recent == nil || t.recent.name != name {
		if t.recent = t.byName[name]; t.recent == nil {
			t.recent = t.add(name)
		}
	}
	if len(t.byName) > keptTopics {
		t.recent.usedAt = t.set.Now()
	}
	return &t.recent.value
}

func (t *Topics[T]) add(name string) *topicEntry[T] {
	if len(t.byName) >= t.sweepAt {
		t.sweep()
		t.sweepAt = 2 * max(len(t.byName), keptTopics)
	}
	if len(t.byName) == keptTopics {
		for _, e := range t.byName {
			e.usedAt = t.set.Now()
		}
	}
	e := &topicEntry[T]{name: name, value: t.create(name)}
	t.byName[name], t.order = e, append(t.order, e)
	return e
}

func (t *Topics[T]) sweep() {
	if len(t.byName) <= keptTopics {
		return
	}
	// A collection may begin meanwhile. All are judged by one moment, or those that came before it would stay for good as the few.
	collectedAt, now := t.set.readers.collectedAt.Load(), time.Now()
	t.order = slices.DeleteFunc(t.order, func(e *topicEntry[T]) bool {
		expired := t.set.expiryFrom(t.set.At(e.usedAt)).past(collectedAt, now)
		if expired {
			delete(t.byName, e.name)
		}
		return expired
	})
	t.recent = nil
}

// All returns the topics that are to be reported, oldest first, and forgets those that have expired.
func (t *Topics[T]) All() iter.Seq2[string, *T] {
	t.sweep()
	return func(yield func(string, *T) bool) {
		for _, e := range t.order {
			if !yield(e.name, &e.value) {
				return
			}
		}
	}
}
