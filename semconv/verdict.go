package semconv

import "go.opentelemetry.io/otel/attribute"

// The names of the metrics that carry the verdict, which every wrapper of a client or a watcher reports.
const (
	StatusLevel  = "status-level"
	ProblemLevel = "problem-level"

	ProblemOffset   = "problem-offset"
	ProblemOwner    = "problem-owner"
	ProblemShortage = "problem-shortage"

	// The alerts need these to join what a service and a watcher say into one page.
	ProblemLimit              = "problem-limit"
	ProgressEvidence          = "progress-evidence"
	StartWaitTime             = "start-wait-time"
	GroupIdleTime             = "group-idle-time"
	GroupPartitionStalledTime = "group-partition-stalled-time"
)

func verdictMetrics() []Metric {
	ours := origin{pkg: "verdict"}
	inside := func(more ...attribute.Key) [][]attribute.Key {
		return perClient(append([]attribute.Key{ClusterIDKey}, more...)...)
	}
	outside := func(more ...attribute.Key) [][]attribute.Key {
		return [][]attribute.Key{append([]attribute.Key{GroupIDKey, ClusterIDKey}, more...)}
	}
	both := func(more ...attribute.Key) [][]attribute.Key { return append(inside(more...), outside(more...)...) }
	return []Metric{
		ours.gauge(StatusLevel, "{level}", both(), "0 when nothing is wrong, 1 for a warning and 2 for a critical problem."),
		ours.gauge(ProblemLevel, "{level}", both(ProblemKey, TopicKey, PartitionKey),
			"The same for each problem, at its worst place. It appears with the problem, and reads 0 for 20 windows after it."),
		ours.gauge(ProblemOffset, "{offset}", both(ProblemKey, TopicKey, PartitionKey), "The offset of the record that a problem is about."),
		ours.gauge(ProblemOwner, "{member}", outside(ProblemKey, TopicKey, PartitionKey, MemberIDKey, MemberClientIDKey, MemberHostKey),
			"1, under the member that owns the partition of a watched group's problem, or that last did."),
		ours.gauge(ProblemShortage, "{consumer}", both(ShortageKey, TopicKey, PartitionKey),
			"How many consumers would keep up, under the reason why a backlog that is a problem does not shrink. Only a hot partition has a place. A client counts for its own partitions."),
		ours.gauge(ProblemLimit, unitSeconds, both(ProblemKey),
			"After how long a watcher's down or stalled is critical for the group. Absent unless a client was given a limit, or the watcher one for a pattern that matches."),
		ours.gauge(ProgressEvidence, "{reason}", inside(EvidenceKey, TopicKey, PartitionKey),
			"1, under the reason why a partition's commit rests though nothing is wrong. A restore speaks for all of a group's partitions."),
		ours.gauge(StartWaitTime, unitSeconds, append(inside(), outside(TopicKey, PartitionKey)...),
			"A wait with no progress since the client began or was given partitions, or since the watcher first saw the group. Absent when there is none."),
		ours.gauge(GroupIdleTime, unitSeconds, outside(), "Time since the group had a member or moved a commit. Absent until the watcher has seen either."),
		ours.gauge(GroupPartitionStalledTime, unitSeconds, outside(ProblemKey, SeverityKey, TopicKey, PartitionKey),
			"How long records have waited on each partition of a stalled group, or on the worst of a group that is down."),
	}
}
