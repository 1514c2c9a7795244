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
)

func rebalanceMetrics() []Metric {
	const pkg = "rebalance"
	streams := origin{pkg, "stream-metrics", 1216}
	callback := func(name, tasks string) []Metric {
		// The last boundary is Kafka's default rebalance timeout.
		buckets := []float64{1, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 30000, 60000, 120000, 300000}
		subject := "the listener's callback for " + tasks + " tasks"
		return []Metric{
			streams.histogram(name, buckets, perThread(), "Time in "+subject+", also when it fails or panics."),
			streams.gauge(name+"-avg", unitMilliseconds, perThread(), "Average time in "+subject+" over the sample windows."),
			streams.gauge(name+"-max", unitMilliseconds, perThread(), "Longest time in "+subject+" over the sample windows."),
		}
	}
	return slices.Concat(
		callback(TasksAssignedLatency, "assigned"),
		callback(TasksRevokedLatency, "revoked"),
		callback(TasksLostLatency, "lost"),
		[]Metric{origin{pkg: pkg}.gauge(TasksCallbackActiveTime, unitMilliseconds, perThread(CallbackKey),
			"Age of the assigned, revoked or lost callback now running. Absent when none is.")},
	)
}
