// Package otelkafkago reports the metrics of kafka-go's readers and writers.
//
// Change kafka.NewReader to [NewReader], or kafka.NewConsumerGroup to
// [NewConsumerGroup], and give a kafka.Writer to [WrapWriter]. Nothing here calls
// Stats, which resets its counters.
//
// # What is measured
//
// A poll is a call of FetchMessage. A rebalance runs from the end of a generation to the next subscription, and
// each failed join or sync is a failure. The group's commit comes from the reader's log, and from a look-up until
// the reader has committed once. If a version of kafka-go words its log differently, the partitions' series are
// absent and an error is reported.
//
// kafka-go itself asks the broker to create a topic that it cannot find. The look-ups never do.
package otelkafkago
