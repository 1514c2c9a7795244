package semconv

// The names of the metrics that package raftctl reports.
const (
	AvgIdleRatio                     = "AvgIdleRatio"
	EventQueueTimeMs                 = "EventQueueTimeMs"
	EventQueueProcessingTimeMs       = "EventQueueProcessingTimeMs"
	EventQueueOperationsStartedCount = "EventQueueOperationsStartedCount"
	ActiveControllerCount            = "ActiveControllerCount"
	NewActiveControllersCount        = "NewActiveControllersCount"
	LastCommittedRecordOffset        = "LastCommittedRecordOffset"
	LastAppliedRecordOffset          = "LastAppliedRecordOffset"
	CurrentEpoch                     = "current-epoch"
	EventActiveTime                  = "event-active-time"
)

func raftctlMetrics() []Metric {
	const pkg = "raftctl"
	var (
		events     = origin{pkg, "ControllerEventManager", 1190}
		controller = origin{pkg: pkg, group: "KafkaController"}
		buckets    = []float64{0.01, 0.05, 0.1, 0.5, 1, 5, 10, 25, 50, 100, 250, 500, 1000, 5000, 10000, 60000}
	)
	return []Metric{
		events.gauge(AvgIdleRatio, unitRatio, perThread(),
			"Share of the latest one to two windows that the loop spent waiting. The wait or event in progress counts."),
		events.histogram(EventQueueTimeMs, buckets, perThread(), "Time from enqueuing an event to beginning it."),
		events.histogram(EventQueueProcessingTimeMs, buckets, perThread(), "Time from beginning an event to ending it."),
		controller.counter(EventQueueOperationsStartedCount, "{event}", perThread(), "Events begun."),
		controller.gauge(ActiveControllerCount, "{controller}", perThread(), "1 on the leader, and 0 on the other nodes."),
		controller.counter(NewActiveControllersCount, "{controller}", perThread(), "New leaders that this node has seen."),
		controller.gauge(LastCommittedRecordOffset, "{offset}", perThread(), "Index of the last entry known to be committed."),
		controller.gauge(LastAppliedRecordOffset, "{offset}", perThread(), "Index of the last entry that has been applied."),
		origin{pkg: pkg, group: "raft-metrics"}.gauge(CurrentEpoch, "{epoch}", perThread(), "The raft term."),
		origin{pkg: pkg}.gauge(EventActiveTime, unitMilliseconds, perThread(), "Age of the event now running, and 0 when idle."),
	}
}
