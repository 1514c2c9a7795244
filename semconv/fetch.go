package semconv

import "slices"

// The names of the metrics that package fetch reports.
const (
	RecordsLag         = "records-lag"
	RecordsLagSum      = "records-lag-sum"
	RecordsLagAvg      = "records-lag-avg"
	RecordsLagMax      = "records-lag-max"
	RecordsLead        = "records-lead"
	RecordsLeadAvg     = "records-lead-avg"
	RecordsLeadMin     = "records-lead-min"
	AssignedPartitions = "assigned-partitions"
	OffsetsAge         = "offsets-age"
	ClusterSilentTime  = "cluster-silent-time"

	RecordsLagTime         = "records-lag-time"
	RecordsLeadTime        = "records-lead-time"
	RecordsCatchUpTime     = "records-catch-up-time"
	PartitionStalledTime   = "partition-stalled-time"
	RecordsExpiredTotal    = "records-expired-total"
	RecordsSkippedTotal    = "records-skipped-total"
	RetentionSizeRatio     = "retention-size-ratio"
	TransactionStalledTime = "transaction-stalled-time"

	RetentionUnknownPartitions = "retention-unknown-partitions"

	RecordsUncommitted = "records-uncommitted"
	CommitStalledTime  = "commit-stalled-time"

	RestoreTotal                 = "restore-total"
	RestoreRemainingRecordsTotal = "restore-remaining-records-total"
	RestoreRemainingTime         = "restore-remaining-time"

	RecordsConsumedTotal = "records-consumed-total"
	BytesConsumedTotal   = "bytes-consumed-total"
	FetchLatency         = "fetch-latency"
	FetchLatencyAvg      = "fetch-latency-avg"
	FetchLatencyMax      = "fetch-latency-max"
	FetchThrottleTimeAvg = "fetch-throttle-time-avg"
	FetchThrottleTimeMax = "fetch-throttle-time-max"
	TimeBetweenPollAvg   = "time-between-poll-avg"
	TimeBetweenPollMax   = "time-between-poll-max"
	LastPollSecondsAgo   = "last-poll-seconds-ago"
	PollIdleRatioAvg     = "poll-idle-ratio-avg"
)

func fetchMetrics() []Metric {
	const pkg, fetchManager = "fetch", "consumer-fetch-manager-metrics"
	var (
		lag         = origin{pkg, fetchManager, 225}
		lead        = origin{pkg, fetchManager, 223}
		coordinator = origin{pkg: pkg, group: "consumer-coordinator-metrics"}
		fetcher     = origin{pkg: pkg, group: fetchManager}
		consumer    = origin{pkg: pkg, group: "consumer-metrics"}
		restore     = origin{pkg, "stream-task-metrics", 869}
		ours        = origin{pkg: pkg}
	)
	return slices.Concat([]Metric{
		lag.gauge(RecordsLag, unitRecords, perPartition(),
			"End offset minus the consumer's position, never below 0."),
		ours.gauge(RecordsLagSum, unitRecords, perClient(TopicKey),
			"The sum of records-lag over the partitions that have it, also those that a limit on series cuts. Absent while the look-ups of one fail."),
		lag.gauge(RecordsLagAvg, unitRecords, perPartition(),
			"Average lag over the sample windows."),
		lag.gauge(RecordsLagMax, unitRecords, slices.Concat(perPartition(), perClient()),
			"Highest lag over the sample windows, of one partition or of all that the client owns."),
		lead.gauge(RecordsLead, unitRecords, perPartition(),
			"The consumer's position minus the log start offset. Negative once retention has passed the consumer."),
		lead.gauge(RecordsLeadAvg, unitRecords, perPartition(),
			"Average lead over the sample windows."),
		lead.gauge(RecordsLeadMin, unitRecords, slices.Concat(perPartition(), perClient()),
			"Lowest lead over the sample windows, of one partition or of all that the client owns."),
		coordinator.gauge(AssignedPartitions, "{partition}", perClient(),
			"Number of partitions that the consumer owns."),
		ours.gauge(OffsetsAge, unitSeconds, perClient(),
			"Time since the stalest owned partition had its offsets looked up, or else was assigned."),
		ours.gauge(ClusterSilentTime, unitSeconds, perClient(),
			"How long no broker has answered a look-up. After the last partition has gone, it stays until one does."),
		ours.gauge(RecordsLagTime, unitSeconds, perPartition(),
			"How long the oldest unread record has waited. 0 when caught up."),
		ours.gauge(RecordsLeadTime, unitSeconds, perPartition(),
			"The earliest that retention, by age or by size, may delete the oldest unread record. 0 once it has."),
		ours.gauge(RecordsCatchUpTime, unitSeconds, perClient(),
			"Time until the client has no backlog, at the present rates. Absent unless the backlog shrinks."),
		ours.gauge(RetentionSizeRatio, unitRatio, perPartition(),
			"Unread bytes over retention.bytes. Below 1, size deletes nothing unread."),
		ours.gauge(RetentionUnknownPartitions, "{partition}", perClient(),
			"Owned partitions that have no records-lead-time because their topic's retention could not be read."),
		ours.gauge(PartitionStalledTime, unitSeconds, perPartition(),
			"Time without progress while records wait or are retried. 0 when caught up or paused."),
		ours.gauge(TransactionStalledTime, unitSeconds, perPartition(),
			"Under read_committed, how long the last stable offset has rested below the high watermark."),
		ours.counter(RecordsExpiredTotal, unitRecords, perClient(TopicKey),
			"Offsets below the log start that the position jumped over."),
		ours.counter(RecordsSkippedTotal, unitRecords, perClient(TopicKey),
			"Offsets still in the log that an automatic reset jumped over."),
		ours.gauge(RecordsUncommitted, unitRecords, perPartition(),
			"Offsets handed over beyond the group's commit, or with none, beyond where the assignment began. Absent without a group."),
		ours.gauge(CommitStalledTime, unitSeconds, perPartition(),
			"How long records handed over have waited without the commit changing. 0 when none waits. Absent until there is a commit."),
		restore.counter(RestoreTotal, unitRecords, perClient(TopicKey), "With WithChangelog, records read while restoring."),
		restore.gauge(RestoreRemainingRecordsTotal, unitRecords, perPartition(),
			"Offsets left to the end that the log had when the restore began, and then 0."),
		ours.gauge(RestoreRemainingTime, unitSeconds, perPartition(),
			"Time that those will take at the recent speed. Absent while nothing moves."),
		fetcher.counter(RecordsConsumedTotal, unitRecords, perClient(TopicKey), "Records handed to the application."),
		fetcher.counter(BytesConsumedTotal, unitBytes, perClient(TopicKey), "Bytes in the keys, values and headers of those records."),
		consumer.gauge(LastPollSecondsAgo, unitSeconds, perClient(), "Time since the application was last in a poll. 0 during one."),
		consumer.gauge(PollIdleRatioAvg, unitRatio, perClient(), "Share of the latest one to two windows that was spent inside polls."),
	},
		consumer.windowed("time-between-poll", perClient(), "time from the start of one poll to the start of the next"),
		fetcher.latency(FetchLatency, perClient(), "round trip of a Fetch, with its long poll"),
		fetcher.windowed("fetch-throttle-time", perClient(), "throttle time in the client's responses, zeros included"),
	)
}
