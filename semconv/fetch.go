package semconv

import "slices"

// The names of the metrics that package fetch reports.
const (
	RecordsLag         = "records-lag"
	RecordsLagAvg      = "records-lag-avg"
	RecordsLagMax      = "records-lag-max"
	RecordsLead        = "records-lead"
	RecordsLeadAvg     = "records-lead-avg"
	RecordsLeadMin     = "records-lead-min"
	AssignedPartitions = "assigned-partitions"
	OffsetsAge         = "offsets-age"
)

func fetchMetrics() []Metric {
	const pkg, fetchManager = "fetch", "consumer-fetch-manager-metrics"
	var (
		lag         = origin{pkg, fetchManager, 225}
		lead        = origin{pkg, fetchManager, 223}
		coordinator = origin{pkg: pkg, group: "consumer-coordinator-metrics"}
		ours        = origin{pkg: pkg}
	)
	return []Metric{
		lag.gauge(RecordsLag, unitRecords, perPartition(),
			"End offset minus the consumer's position, never below 0."),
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
			"Age of the stalest end offset behind records-lag."),
	}
}
