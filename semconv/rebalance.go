package semconv

import "slices"

// The names of the metrics that package rebalance reports.
const (
	TasksAssignedLatency    = "tasks-assigned-latency"
	TasksAssignedLatencyAvg = "tasks-assigned-latency-avg"
	TasksAssignedLatencyMax = "tasks-assigned-latency-max"
	TasksRevokedLatency     = "tasks-revoked-latency"
	TasksRevokedLatencyAvg  = "tasks-revoked-latency-avg"
	TasksRevokedLatencyMax  = "tasks-revoked-latency-max"
	TasksLostLatency        = "tasks-lost-latency"
	TasksLostLatencyAvg     = "tasks-lost-latency-avg"
	TasksLostLatencyMax     = "tasks-lost-latency-max"
	TasksCallbackActiveTime = "tasks-callback-active-time"

	RebalanceTotal          = "rebalance-total"
	FailedRebalanceTotal    = "failed-rebalance-total"
	RebalanceLatency        = "rebalance-latency"
	RebalanceLatencyAvg     = "rebalance-latency-avg"
	RebalanceLatencyMax     = "rebalance-latency-max"
	LastRebalanceSecondsAgo = "last-rebalance-seconds-ago"
	RebalanceActiveTime     = "rebalance-active-time"
	CommitLatency           = "commit-latency"
	CommitLatencyAvg        = "commit-latency-avg"
	CommitLatencyMax        = "commit-latency-max"
	FailedCommitTotal       = "failed-commit-total"
)

func rebalanceMetrics() []Metric {
	const pkg, unit = "rebalance", "{rebalance}"
	var (
		// KIP-1216 says stream-metrics, but this is where Kafka has them.
		streams     = origin{pkg, "stream-thread-metrics", 1216}
		coordinator = origin{pkg: pkg, group: "consumer-coordinator-metrics"}
	)
	return slices.Concat(
		streams.latency(TasksAssignedLatency, perThread(), "time in the callback for assigned tasks, also when it fails"),
		streams.latency(TasksRevokedLatency, perThread(), "time in the callback for revoked tasks, also when it fails"),
		streams.latency(TasksLostLatency, perThread(), "time in the callback for lost tasks, also when it fails"),
		[]Metric{
			origin{pkg: pkg}.gauge(TasksCallbackActiveTime, unitMilliseconds, perThread(CallbackKey),
				"Age of the assigned, revoked or lost callback now running. Absent when none is."),
			coordinator.counter(RebalanceTotal, unit, perClient(), "Rebalances that succeeded."),
			coordinator.counter(FailedRebalanceTotal, unit, perClient(), "Attempts to rebalance that failed."),
			coordinator.gauge(LastRebalanceSecondsAgo, unitSeconds, perClient(), "Time since the last rebalance succeeded."),
			origin{pkg: pkg}.gauge(RebalanceActiveTime, unitMilliseconds, perClient(),
				"Age of the rebalance in progress, failed attempts included. Absent when none is."),
			origin{pkg: pkg}.counter(FailedCommitTotal, "{commit}", perClient(), "Commits that failed. Absent until the outcome of one is known."),
		},
		coordinator.latency(RebalanceLatency, perClient(), "time from starting to join the group until getting an assignment"),
		coordinator.latency(CommitLatency, perClient(), "round trip of a commit"),
	)
}
