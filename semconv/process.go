package semconv

import "slices"

// The names of the metrics that package process reports.
const (
	ProcessLatency      = "process-latency"
	ProcessLatencyAvg   = "process-latency-avg"
	ProcessLatencyMax   = "process-latency-max"
	ProcessTotal        = "process-total"
	FailedProcessTotal  = "failed-process-total"
	ProcessRatio        = "process-ratio"
	ProcessActiveCount  = "process-active-count"
	ProcessActiveTime   = "process-active-time"
	RecordE2ELatency    = "record-e2e-latency"
	RecordE2ELatencyAvg = "record-e2e-latency-avg"
	RecordE2ELatencyMax = "record-e2e-latency-max"
	RecordE2ELatencyMin = "record-e2e-latency-min"
	PipelineLatency     = "pipeline-latency"
)

func processMetrics() []Metric {
	const pkg, endToEnd = "process", "time from a record's timestamp to the end of its processing"
	var (
		thread = origin{pkg: pkg, group: "stream-thread-metrics"}
		node   = origin{pkg, "stream-processor-node-metrics", 613}
		ours   = origin{pkg: pkg}
	)
	latency := thread.latency(ProcessLatency, perThread(), "time that one record is in progress, also when it fails")
	latency[0].Buckets = slices.Concat([]float64{0.1, 0.25, 0.5}, latency[0].Buckets) // Many handlers take less than 1 ms.
	e2e := node.latency(RecordE2ELatency, perThread(TopicKey), endToEnd)
	e2e[0].Buckets = append(e2e[0].Buckets, 600_000, 1_800_000, 3_600_000)
	e2e[0].Description += " That is one hop: see `" + PipelineLatency + "` for a chain of services."
	pipelineBuckets := []float64{
		10, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, // up to half a minute
		60_000, 120_000, 180_000, 300_000, 450_000, 600_000, 900_000, 1_800_000, // up to half an hour
		3_600_000, 7_200_000, 14_400_000, 28_800_000, 86_400_000, // up to a day
	}
	return slices.Concat(latency, []Metric{
		thread.counter(ProcessTotal, unitRecords, perThread(TopicKey), "Records finished, with or without an error."),
		ours.counter(FailedProcessTotal, unitRecords, perThread(TopicKey), "Those that returned an error or panicked."),
		thread.gauge(ProcessRatio, unitRatio, perThread(), "Share of the latest one to two windows with a record in progress. 1 when stuck."),
		ours.gauge(ProcessActiveCount, unitRecords, perThread(), "Records in progress."),
		ours.gauge(ProcessActiveTime, unitMilliseconds, perThread(TopicKey, PartitionKey),
			"Age of a partition's oldest record in progress. Absent when it has none."),
	}, e2e, []Metric{
		node.gauge(RecordE2ELatencyMin, unitMilliseconds, perThread(TopicKey), "Windowed minimum of the "+endToEnd+"."),
		ours.histogram(PipelineLatency, pipelineBuckets, perThread(TopicKey),
			"From the first record of the chain to the end of this one's processing. With `WithPipelineLatency`."),
	})
}
