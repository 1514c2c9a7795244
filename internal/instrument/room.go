package instrument

import (
	"reflect"
	"runtime"
	"sync"
	"weak"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// The SDK never forgets a series of a histogram, which takes about 5 kB. So a provider has room for only so many.
const (
	// mostHeld is for each of clients, topics and the subjects of the messaging metrics.
	mostHeld = 1000

	// mostClosed stops clients sooner if they come and go, since each has up to eight histograms.
	mostClosed = 100
)

// Overflow is the tag with which OpenTelemetry marks a series that stands for those past a limit.
func Overflow() attribute.KeyValue { return attribute.Bool("otel.metric.overflow", true) }

// Room is the tags that one provider's synchronous instruments have been given for one kind of subject.
type Room struct {
	mu     sync.Mutex
	users  map[attribute.Distinct]int // that have not left
	closed int                        // how many of the tags have no user
}

// Admit reports whether tags may be recorded under. If not, record under fewer, with [Overflow].
// That is no error, since no sample is lost and the tag says what has happened.
func (r *Room) Admit(tags attribute.Set) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	users, known := r.users[tags.Equivalent()]
	switch {
	case known && users == 0:
		r.closed--
	case !known && (len(r.users) >= mostHeld || r.closed >= mostClosed):
		return false
	case r.users == nil:
		r.users = map[attribute.Distinct]int{}
	}
	r.users[tags.Equivalent()]++
	return true
}

// leave says that one who was admitted has closed.
func (r *Room) leave(tags attribute.Set) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.users[tags.Equivalent()]--; r.users[tags.Equivalent()] == 0 {
		r.closed++
	}
}

// Rooms last as long as their provider does, unlike its [Hub], since its series do.
type Rooms struct{ clients, topics, Messaging Room }

// roomsKey does not keep a provider alive. Those that are no pointers count as one if their types are equal.
type roomsKey struct {
	kind    reflect.Type
	address weak.Pointer[byte]
}

var allRooms = struct {
	mu         sync.Mutex
	byProvider map[roomsKey]*Rooms
}{byProvider: map[roomsKey]*Rooms{}}

// RoomsOf returns those of a provider.
func RoomsOf(provider metric.MeterProvider) *Rooms {
	value := reflect.ValueOf(destination(provider))
	var address *byte
	if value.Kind() == reflect.Pointer {
		address = (*byte)(value.UnsafePointer())
	}
	key := roomsKey{value.Type(), weak.Make(address)}

	allRooms.mu.Lock()
	defer allRooms.mu.Unlock()
	if allRooms.byProvider[key] == nil {
		allRooms.byProvider[key] = new(Rooms)
		if address != nil {
			runtime.AddCleanup(address, forgetRooms, key)
		}
	}
	return allRooms.byProvider[key]
}

func forgetRooms(key roomsKey) {
	allRooms.mu.Lock()
	defer allRooms.mu.Unlock()
	delete(allRooms.byProvider, key)
}

// seat is a wrapper's place among its provider's clients. The zero value has not asked for one.
type seat struct {
	rooms    *Rooms
	tags     attribute.Set
	admitted bool
}

func (s *seat) leave() {
	if s.admitted {
		s.rooms.clients.leave(s.tags)
	}
}

// HistogramTags returns a wrapper's own tags as options for a histogram, or only [Overflow] if
// the provider has no room for another client. The first call must be in the wrapper's constructor.
func (s *Set) HistogramTags(tags attribute.Set) []metric.RecordOption {
	if s.seat.rooms == nil {
		s.seat = seat{rooms: RoomsOf(s.Config.Provider), tags: s.Config.ThreadTags()}
		s.seat.admitted = s.seat.rooms.clients.Admit(s.seat.tags)
	}
	if !s.seat.admitted {
		tags = attribute.NewSet(Overflow())
	}
	return []metric.RecordOption{metric.WithAttributeSet(tags)}
}

// TopicHistogramTags is for a thread's series of one topic, once [Set.HistogramTags] has
// been called. If there is no room for that, it has [Overflow] in place of the topic.
func (s *Set) TopicHistogramTags(topic string) []metric.RecordOption {
	tags := s.Config.ThreadTags(semconv.Topic(topic))
	if s.seat.admitted && !s.seat.rooms.topics.Admit(tags) {
		tags = s.Config.ThreadTags(Overflow())
	}
	return s.HistogramTags(tags)
}
