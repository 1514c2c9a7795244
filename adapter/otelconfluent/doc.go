// Package otelconfluent reports the metrics of confluent-kafka-go's consumers and producers.
//
// Change kafka.NewConsumer to NewConsumer, and kafka.NewProducer to NewProducer. Like
// that library, the package needs cgo, and is empty without it.
//
// # What is measured
//
// A poll is a call of Poll or ReadMessage. A partition is assigned once a poll has served the
// assignment, and a rebalance runs from Subscribe or a revoke to that poll. The first callback after
// an eviction is timed as a loss. A failed automatic commit counts once a poll has served its result.
//
// Under read_committed, the -avg, -max and -min of lag and lead get one sample at each refresh.
//
// A message that meets a full queue ends its span with an error, but is in no metric. The producer's
// Len and Flush count a report until it is in the application's channel, so that channel may be closed
// once they return 0.
//
// # Requests
//
// librdkafka cannot open a plain connection, so look-ups use further handles, none of which joins the
// group, commits or loads plugins. One request uses the application's own handle: an OffsetFetch after
// each assignment, without which records that expired before the assignment could not be counted. It
// takes at most 200 ms, and Close and the assignment's first commit wait for it.
//
// librdkafka cannot make a single Fetch either, so a peek consumes up to 64 partitions of a broker,
// 16 KiB at a time. It shows no batches, so the peek's budget is charged with the records' size before
// compression.
package otelconfluent
