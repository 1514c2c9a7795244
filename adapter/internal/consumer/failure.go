package consumer

import (
	"cmp"
	"fmt"

	"github.com/kafkaotel/kafka-otel/internal/tasks"
)

// Kafka's error codes for a partition or coordinator that has moved or gone.
// They are routine, and the next look-up usually deals with them.
const (
	offsetOutOfRange          = 1
	unknownTopicOrPartition   = 3
	leaderNotAvailable        = 5
	notLeaderOrFollower       = 6
	coordinatorLoadInProgress = 14
	coordinatorNotAvailable   = 15
	notCoordinator            = 16
	offsetNotAvailable        = 78
	unknownTopicID            = 100
)

// Failure keeps the error in a response that is most worth reporting.
type Failure struct{ serious, routine error }

// Note takes the error code of a topic or one of its partitions, with the
// client's error for that code, and reports whether it failed.
func (f *Failure) Note(topic string, code int16, err error) (failed bool) {
	return f.note("topic", topic, code, err)
}

// NoteGroup is Note for a group.
func (f *Failure) NoteGroup(group string, code int16, err error) (failed bool) {
	return f.note("group", group, code, err)
}

func (f *Failure) note(kind, name string, code int16, err error) (failed bool) {
	first := &f.serious
	switch code {
	case 0:
		return false
	case offsetOutOfRange, unknownTopicOrPartition, leaderNotAvailable, notLeaderOrFollower, offsetNotAvailable, unknownTopicID,
		coordinatorLoadInProgress, coordinatorNotAvailable, notCoordinator:
		first, err = &f.routine, tasks.Routine(err)
	}
	if *first == nil {
		*first = fmt.Errorf("%s %q: %w", kind, name, err)
	}
	return true
}

// NoteTopic is Note for a topic's metadata, and reports whether the topic is missing.
func (f *Failure) NoteTopic(topic string, code int16, err error) (missing bool) {
	f.Note(topic, code, err)
	return code == unknownTopicOrPartition
}

// Err returns the error to report, if any.
func (f *Failure) Err() error { return cmp.Or(f.serious, f.routine) }
