package otelkafkago

// What is measured
//
// A poll is a call of FetchMessage. A rebalance runs from the end of a generation to the next subscription, and
// each failed join or sync is a failure. The group's commit comes from the reader's log, and from a look-up until
// the reader has committed once. If a version of kafka-go words its log differently, the partitions' series are
// absent and an error is reported.
//
// kafka-go itself asks the broker to create a topic that it cannot find. The look-ups never do.
