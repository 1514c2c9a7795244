package lookup

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

type routineError struct{ error }

func (e routineError) Unwrap() error { return e.error }

// Routine marks an error that the next try usually mends, such as a leader that
// has moved. It is reported only if the task keeps failing.
func Routine(err error) error { return routineError{err} }

type quietError struct{ error }

func (e quietError) Unwrap() error { return e.error }

// Quiet marks the error of a look-up that has chosen to do less. It is never reported.
func Quiet(err error) error { return quietError{err} }

// Right is an operation in Kafka's ACLs.
type Right string

// The rights that look-ups need.
const (
	Describe        Right = "Describe"
	DescribeConfigs Right = "DescribeConfigs"
	Read            Right = "Read"
)

// Denial is a request that lacked a right. It is likely to last, and each one
// is a line in the broker's audit log, so it is reported once and seldom tried again.
type Denial struct {
	Right Right

	// Topics or Groups are to be left out of later requests. Without any, the
	// whole task waits, and Subject says what the right is missing on.
	Topics, Groups []string
	Subject        string

	Err error
}

func (d *Denial) Error() string {
	subject, kind, names := d.Subject, "topic", d.Topics
	if len(d.Groups) > 0 {
		kind, names = "group", d.Groups
	}
	if n := len(names); n == 1 {
		subject = fmt.Sprintf("%s %q", kind, names[0])
	} else if n > 1 {
		subject = fmt.Sprintf("%s %q and %d more", kind, names[0], n-1)
	}
	return fmt.Sprintf("the right %s on %s is missing: %v", d.Right, subject, d.Err)
}

func (d *Denial) Unwrap() error { return d.Err }

// Worse returns the error for a task whose two parts, about different groups, have had these. Either may be nil.
func Worse(first, second error) error {
	a, firstDenied := errors.AsType[*Denial](first)
	b, secondDenied := errors.AsType[*Denial](second)
	_, routine := errors.AsType[routineError](first)
	switch {
	case firstDenied && secondDenied:
		both := *a
		both.Groups = slices.Concat(a.Groups, b.Groups)
		return &both
	case secondDenied, first == nil, routine && second != nil:
		return second
	default:
		return first
	}
}

// A refusal is tried again after a refresh, at least shortestWait, in case it was
// only a change on its way. Each wait is then four times the last, up to longestWait.
const (
	shortestWait = time.Second
	longestWait  = 20 * time.Minute
)

// backoff is the wait after refusals in a row. The zero value has had none.
type backoff struct {
	wait  time.Duration
	until time.Time
}

func (b *backoff) waiting() bool { return time.Now().Before(b.until) }

// fail reports whether this is the first refusal. Those of requests that were
// already on their way do not make the wait longer.
func (b *backoff) fail(interval time.Duration) (first bool) {
	first = b.wait == 0
	if !b.waiting() {
		b.wait = min(max(4*b.wait, interval, shortestWait), longestWait)
		b.until = time.Now().Add(b.wait)
	}
	return first
}

type namedRight struct {
	name  string
	right Right
}

// denials are the rights that topics, or groups, have lacked lately.
type denials map[namedRight]backoff

// add reports whether any of the names is denied for the first time.
func (d denials) add(names []string, right Right, interval time.Duration) (news bool) {
	// One that has not been denied again has been granted, or is no longer asked about.
	maps.DeleteFunc(d, func(_ namedRight, b backoff) bool { return time.Since(b.until) > longestWait+interval })
	for _, name := range names {
		key := namedRight{name, right}
		b := d[key]
		news = b.fail(interval) || news
		d[key] = b
	}
	return news
}

func (d denials) waiting(right Right) map[string]bool {
	names := map[string]bool{}
	for key, b := range d {
		if key.right == right && b.waiting() {
			names[key.name] = true
		}
	}
	return names
}
