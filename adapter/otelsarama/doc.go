// Package otelsarama reports the metrics of sarama's consumers and producers.
//
// Change sarama.NewConsumerGroup to [NewConsumerGroup], or sarama.NewConsumer
// to [NewConsumer]. Those two hand the application sarama's own channels. The
// other ways in have no Config that they could add an interceptor to, and
// relay messages instead, which costs more CPU.
// To measure your handler too, call it through [Process].
//
// For output, change sarama.NewSyncProducer to [NewSyncProducer], or
// sarama.NewAsyncProducer to [NewAsyncProducer].
//
// # How the position is found
//
// Sarama puts messages into a buffered channel, and does not say when the application takes one out. So an
// interceptor notes each message that is about to enter the channel: if it has seen offsets 0 to 99 and the
// channel holds 30, the position is 70. That is one too low if the channel is full and holds the log's last
// record. It is one too high while a message takes over a millisecond to reach the channel, behind another
// interceptor or on a starved CPU. A relay counts in the same way on a channel of its own, and is exact.
//
// # What is measured
//
// Sarama has no polls, so the -avg, -max and -min of lag and lead get one sample at each refresh. During Setup,
// lag and lead go by the group's commits. A rebalance runs from entering Consume to Setup, and fails if Consume
// returns an error before that. Sarama keeps only the first cause of a session's end, so a member that is evicted
// in the middle of a rebalance counts as revoked.
//
// A message of an async producer is pending once sarama has taken it from the input. An async producer that is
// already built cannot be wrapped, since its results may be turned off. A sync send whose context has ended counts
// as failed, as its caller was told, whatever the broker does with it.
//
// Look-ups reach their socket through sarama's proxy setting, so sarama.Logger says "using proxy" when one connects.
//
// # goka
//
// goka queues about a dozen records of a partition ahead of the callback. Those are in records-uncommitted, not in
// lag. It never closes a view's consumer, so a view that has stopped goes on reporting assigned-partitions 0. For
// pipeline-latency, the callback's tracker needs the option, and its process.Record a carrier of the input's headers.
package otelsarama
