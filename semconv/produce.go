package semconv

import "slices"

// The names of the metrics that package produce reports.
const (
	RecordSendTotal    = "record-send-total"
	RecordErrorTotal   = "record-error-total"
	BytesProducedTotal = "bytes-produced-total"
	RecordsPending     = "records-pending"
	RecordPendingTime  = "record-pending-time"

	RequestLatency         = "request-latency"
	RequestLatencyAvg      = "request-latency-avg"
	RequestLatencyMax      = "request-latency-max"
	ProduceThrottleTimeAvg = "produce-throttle-time-avg"
	ProduceThrottleTimeMax = "produce-throttle-time-max"
	BatchSizeAvg           = "batch-size-avg"
	BatchSizeMax           = "batch-size-max"
	CompressionRateAvg     = "compression-rate-avg"

	TxnCommitTotal = "txn-commit-total"
	TxnAbortTotal  = "txn-abort-total"
)

func produceMetrics() []Metric {
	const pkg, unitTransactions = "produce", "{transaction}"
	var (
		producer = origin{pkg: pkg, group: "producer-metrics"}
		topic    = origin{pkg: pkg, group: "producer-topic-metrics"}
		streams  = origin{pkg, "stream-topic-metrics", 846}
		ours     = origin{pkg: pkg}
	)
	return slices.Concat([]Metric{
		topic.counter(RecordSendTotal, unitRecords, perClient(TopicKey), "Records that the producer has finished with, each once however often it was retried. With acks=0, sent does not mean written."),
		topic.counter(RecordErrorTotal, unitRecords, perClient(TopicKey), "Those that failed for good. With acks=0 a refusal cannot be seen, so it is absent until the client itself fails one."),
		streams.counter(BytesProducedTotal, unitBytes, perClient(TopicKey), "Bytes in the keys, values and headers of the records that a broker has acknowledged. Absent with acks=0."),
		ours.gauge(RecordsPending, unitRecords, perClient(), "Records accepted or waiting for room, with no outcome yet."),
		ours.gauge(RecordPendingTime, unitMilliseconds, perClient(), "Age of the oldest of those. 0 with none."),
		ours.counter(TxnCommitTotal, unitTransactions, perClient(), "Transactions that were committed."),
		ours.counter(TxnAbortTotal, unitTransactions, perClient(), "Transactions that were aborted, also after a commit was tried."),
		producer.gauge(BatchSizeAvg, unitBytes, perClient(), "Windowed average of the size of a partition's batch, after compression."),
		producer.gauge(BatchSizeMax, unitBytes, perClient(), "Windowed maximum of the size of a partition's batch, after compression."),
		producer.gauge(CompressionRateAvg, unitRatio, perClient(), "Windowed average of a batch's compressed size over its uncompressed size."),
	},
		producer.latency(RequestLatency, perClient(), "round trip of a Produce request that got a response"),
		producer.windowed("produce-throttle-time", perClient(), "throttle time in those responses, zeros included"),
	)
}
