package consumer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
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

// Kafka's error codes for a missing right.
const (
	topicAuthorizationFailed = 29
	groupAuthorizationFailed = 30
)

// Failure keeps the error in a response that is most worth reporting.
type Failure struct {
	// Needs is the right on its topics that the request needs, if that is not Describe.
	Needs lookup.Right

	denial           *lookup.Denial
	serious, routine error
}

// Note takes the error code of a topic or one of its partitions, with the
// client's error for that code, and reports whether it failed.
func (f *Failure) Note(topic string, code int16, err error) (failed bool) {
	if code != topicAuthorizationFailed {
		return f.note("topic", topic, code, err)
	}
	if f.denial == nil {
		f.denial = &lookup.Denial{Right: cmp.Or(f.Needs, lookup.Describe), Err: err}
	}
	if !slices.Contains(f.denial.Topics, topic) {
		f.denial.Topics = append(f.denial.Topics, topic)
	}
	return true
}

// NoteGroup is Note for a group.
func (f *Failure) NoteGroup(group string, code int16, err error) (failed bool) {
	switch code {
	case groupAuthorizationFailed:
		f.denial = &lookup.Denial{Right: lookup.Describe, Subject: fmt.Sprintf("group %q", group), Err: err}
	case topicAuthorizationFailed:
		f.denial = &lookup.Denial{Right: lookup.Describe, Subject: fmt.Sprintf("a topic that a member of group %q reads", group), Err: err}
	}
	return f.note("group", group, code, err)
}

// NoteCoordinator takes the error code of a request about all of a broker's groups.
func (f *Failure) NoteCoordinator(code int16, err error) {
	if code == coordinatorLoadInProgress || code == coordinatorNotAvailable {
		f.routine = lookup.Routine(err)
	} else if code != 0 {
		f.serious = err
	}
}

// NoteOneGroup is NoteGroup for a request about many groups, which goes on without those that are denied.
func (f *Failure) NoteOneGroup(group string, code int16, err error) (failed bool) {
	if code != groupAuthorizationFailed && code != topicAuthorizationFailed {
		return f.note("group", group, code, err)
	}
	if f.denial == nil {
		f.denial = &lookup.Denial{Right: lookup.Describe, Err: err}
	}
	f.denial.Groups = append(f.denial.Groups, group)
	return true
}

func (f *Failure) note(kind, name string, code int16, err error) (failed bool) {
	first := &f.serious
	switch code {
	case 0:
		return false
	case offsetOutOfRange, unknownTopicOrPartition, leaderNotAvailable, notLeaderOrFollower, offsetNotAvailable, unknownTopicID,
		coordinatorLoadInProgress, coordinatorNotAvailable, notCoordinator:
		first, err = &f.routine, lookup.Routine(err)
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
func (f *Failure) Err() error {
	if f.denial != nil {
		return f.denial
	}
	return cmp.Or(f.serious, f.routine)
}
