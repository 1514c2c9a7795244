package consumer

import "fmt"

// Kafka's error codes for a partition that has moved or gone. They are
// routine, and the next look-up of leaders or offsets deals with them.
const (
	offsetOutOfRange        = 1
	unknownTopicOrPartition = 3
	leaderNotAvailable      = 5
	notLeaderOrFollower     = 6
	offsetNotAvailable      = 78
	unknownTopicID          = 100
)

// Failure keeps the first error in a response that is worth reporting.
type Failure struct{ err error }

// Note takes the error code of a topic or one of its partitions, with the
// client's error for that code, and reports whether it failed.
func (f *Failure) Note(topic string, code int16, err error) (failed bool) {
	switch code {
	case 0:
		return false
	case offsetOutOfRange, unknownTopicOrPartition, leaderNotAvailable, notLeaderOrFollower, offsetNotAvailable, unknownTopicID:
	default:
		if f.err == nil {
			f.err = fmt.Errorf("topic %q: %w", topic, err)
		}
	}
	return true
}

// NoteTopic is Note for a topic's metadata, and reports whether the topic is missing.
func (f *Failure) NoteTopic(topic string, code int16, err error) (missing bool) {
	f.Note(topic, code, err)
	return code == unknownTopicOrPartition
}

// Err returns the error to report, if any.
func (f *Failure) Err() error { return f.err }
