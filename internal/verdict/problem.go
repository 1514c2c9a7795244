package verdict

import (
	"cmp"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// Kind is the value of the tag problem. Alerts and monitors depend on these names.
type Kind string

// The steps that can be stuck.
const (
	Cluster       Kind = "cluster"
	OutputBlocked Kind = "output"
	Transaction   Kind = "transaction"
	Restore       Kind = "restore"
	HandlerStuck  Kind = "handler"
	Callback      Kind = "callback"
	Retried       Kind = "retry"
	Poll          Kind = "poll"
	Rebalance     Kind = "rebalance"
	CommitRefused Kind = "commit_refused"
	Stall         Kind = "partition"
	Commit        Kind = "commit"
)

// The other problems that can be critical.
const (
	Failing  Kind = "failing"
	Dropping Kind = "dropping"
	Late     Kind = "late"
	Down     Kind = "down"
	Stalled  Kind = "stalled"
	LossNear Kind = "loss_near"
	Lost     Kind = "lost"
)

// The problems that are only ever warnings.
const (
	FallingBehind    Kind = "falling_behind"
	WorkersBehind    Kind = "workers_behind"
	LagHigh          Kind = "lag_high"
	LossAhead        Kind = "loss_ahead"
	NotCommitting    Kind = "not_committing"
	TransactionOpen  Kind = "transaction_open"
	NothingAssigned  Kind = "nothing_assigned"
	OffsetsJumped    Kind = "offsets_jumped"
	RebalanceStorm   Kind = "rebalance_storm"
	Saturated        Kind = "saturated"
	OffsetsStale     Kind = "offsets_stale"
	RetentionUnknown Kind = "retention_unknown"
)

// perTopic reports whether each topic has a problem of its own, since each needs an action of its own.
func (k Kind) perTopic() bool {
	return k == LossNear || k == LossAhead || k == Lost || k == OffsetsJumped || k == LagHigh || k == TransactionOpen
}

// Verdict is what is wrong at one moment. Nothing changes it once it has been returned.
type Verdict struct {
	Time time.Time

	// Subjects has each client that is in use, and each watched group after its watcher.
	Subjects []Subject
}

// Problems yields each problem once. One that is borrowed is left to its own client.
func (v *Verdict) Problems() iter.Seq2[*Subject, *Problem] {
	return func(yield func(*Subject, *Problem) bool) {
		for i := range v.Subjects {
			s := &v.Subjects[i]
			for j := range s.Problems {
				if p := &s.Problems[j]; !p.Borrowed && !yield(s, p) {
					return
				}
			}
		}
	}
}

// Restarts reports whether a problem fails the health check.
func (v *Verdict) Restarts() bool {
	for _, p := range v.Problems() {
		if p.Restart {
			return true
		}
	}
	return false
}

// Subject is a client or a watched group.
type Subject struct {
	Name // of a watched group, with the watcher's id
	Limits
	Cluster string

	// Watched says that it is a group that a watcher sees. Named and OtherTool are those of its [Group].
	Watched, Named, OtherTool bool

	// AnsweredAt is how old a client's values are, and zero if they rest on no look-up. Unanswered says that it has none yet.
	AnsweredAt time.Time
	Unanswered bool

	Level Level

	// Problems has the worst place of each kind, causes first.
	Problems []Problem

	// StartWait is a wait that has had no progress since the client began or was given partitions,
	// or since the watcher first saw the group. It may be an incident that a restart has hidden.
	StartWait Wait

	Evidence []Evidence

	// RestoreLeft counts the offsets of a restore that moves.
	RestoreLeft int64

	// Forecast is whether it keeps up.
	Forecast capacity.Forecast

	// RanAt and Stalls are those of a watched group.
	RanAt  time.Time
	Stalls []Wait

	excused span // for [History.Learn]
}

// Wait is a place at which something has waited since a time.
type Wait struct {
	Place
	Since time.Time
	Kind  Kind
	Level Level
	Owner *Owner // of a watched group's partition
}

// Evidence is a good reason why a commit rests. Without a topic it is for all of the group's.
type Evidence struct {
	Place
	Reason Reason
}

// Reason is the value of the tag evidence.
type Reason string

// The reasons.
const (
	Restoring Reason = "restore"  // state is being rebuilt
	Paused    Reason = "pause"    // the application has paused the partition
	Turn      Reason = "backlog"  // the client is getting through older work
	Finishing Reason = "finished" // its records are done, and the offsets are kept elsewhere
)

// Problem is one thing that is wrong.
type Problem struct {
	Wait

	// Restart says that the health check fails. Spared is why it does not, though the application is blocked.
	Restart bool
	Spared  Spared

	// Blocked says that the application's own code is what waits. HoldsProducer says that this is the code that takes the results of sends.
	Blocked, HoldsProducer bool

	// Borrowed says that it is another client's, and holds this one up.
	Borrowed bool

	// More counts the other places that have it, none worse.
	More int

	// Until is set for records that were lost or have failed, which stays true for a while after their client has closed.
	Until time.Time

	Thread string // of an event loop

	// Shortage is that of its subject's forecast, for a problem of pace.
	Shortage capacity.Shortage

	// sentence has {who}, {place}, {time}, {waited}, {count} and {name}, which Text fills in.
	sentence     string
	time, waited time.Duration
	count        string
	name         string
}

// Key is what a problem keeps from one verdict to the next, while its place and level may change.
type Key struct {
	Name
	watched       bool
	kind          Kind
	thread, topic string
}

// Key returns that of one of a subject's problems.
func (p *Problem) Key(s *Subject) Key {
	key := Key{Name: s.Name, watched: s.Watched, kind: p.Kind, thread: p.Thread}
	if p.Kind.perTopic() {
		key.topic = p.Topic
	}
	return key
}

// Spared is why a process is not restarted.
type Spared string

// The reasons, as they end a sentence.
const (
	WouldLose Spared = "a restart would lose a record that the commit has passed"
	WasTried  Spared = "it began at once on a record that had already waited, so a restart has been tried"
)

// Who names a subject in a sentence, in printable words.
func (s *Subject) Who() string {
	if s.Watched {
		return "group " + words.Name(s.Group)
	}
	return words.Name(s.ID)
}

// Text says what is wrong with a subject, in printable words.
func (p *Problem) Text(s *Subject) string {
	who := s.Who()
	if p.Thread != "" && !s.Watched {
		who = words.Name(p.Thread)
	}
	text := strings.NewReplacer(
		"{who}", who, "{place}", cmp.Or(p.String(), who), "{time}", words.Time(p.time), "{waited}", words.Time(p.waited),
		"{count}", p.count, "{name}", words.Name(p.name),
	).Replace(p.sentence)
	if p.Spared != "" {
		text += "; " + string(p.Spared)
	}
	if outlook := s.Outlook(); p.Kind.AboutPace() && outlook != "" {
		text += "; " + outlook
	}
	return text
}

// String gives p as printable text, such as "orders/3".
func (p Place) String() string {
	if p.Topic == "" || p.Partition < 0 {
		return words.Printable(p.Topic)
	}
	return words.Printable(p.Topic) + "/" + strconv.Itoa(int(p.Partition))
}

// add keeps p, unless s has a worse one of its kind. Places that are as bad go by their names, so that the choice is steady.
func (s *Subject) add(p Problem) {
	if p.Level == None {
		return
	}
	if s.Level = max(s.Level, p.Level); p.Kind.AboutPace() {
		p.Shortage = s.Forecast.Shortage
	}
	for i := range s.Problems {
		old := &s.Problems[i]
		if old.Kind != p.Kind || old.Thread != p.Thread || p.Kind.perTopic() && old.Topic != p.Topic {
			continue
		}
		more, restart := old.More+p.More, old.Restart || p.Restart
		if old.Topic != "" && p.Topic != "" && (old.Topic != p.Topic || old.Partition != p.Partition) {
			more++
		}
		if p.compare(old, s.Notice()) < 0 {
			*old = p
		}
		old.More, old.Restart = more, restart
		return
	}
	s.Problems = append(s.Problems, p)
}

// compare puts the worse first. Waits count in whole steps, so that the seconds by which they differ shuffle nothing.
func (p *Problem) compare(other *Problem, step time.Duration) int {
	began := func(p *Problem) int64 { return p.Since.UnixNano() / int64(step) }
	return cmp.Or(
		cmp.Compare(other.Level, p.Level), first(p.Restart, other.Restart), first(other.Borrowed, p.Borrowed),
		cmp.Compare(began(p), began(other)), cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Partition, other.Partition),
	)
}

// first compares so that true comes before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// has reports whether s has a problem of one of some kinds, at a level or above.
func (s *Subject) has(level Level, kinds ...Kind) bool {
	for i := range s.Problems {
		for _, kind := range kinds {
			if s.Problems[i].Kind == kind && s.Problems[i].Level >= level {
				return true
			}
		}
	}
	return false
}

// stuck reports whether one of the steps has reached a level.
func (s *Subject) stuck(level Level) bool {
	return s.has(level, Cluster, OutputBlocked, Transaction, Restore, HandlerStuck, Callback, Retried, Poll, Rebalance, CommitRefused, Stall, Commit)
}
