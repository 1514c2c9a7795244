// Package advice says what to do next about each problem. The log, the status page and
// "kafka-otel explain" all show it, and docs/runbook.md has the same sentences.
package advice

import (
	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

//go:generate go test . -update

// entry is the advice for one kind of problem.
type entry struct {
	kind  verdict.Kind
	alert string // whose entry in the runbook has it

	// when narrows it to some of those problems, and condition says the same to the runbook's reader. The first that applies counts.
	when      func(p *verdict.Problem) bool
	condition string

	next string

	// skips says that the record at the problem's offset may be the cause, so that the command to skip it is shown.
	skips bool
}

var table = []entry{
	{kind: verdict.Cluster, alert: "KafkaClusterUnreachable",
		next: "Check the brokers, the network and the service's credentials; a restart does not help."},
	{kind: verdict.OutputBlocked, alert: "KafkaOutputBlocked",
		next: "Check the output topic's leaders and in-sync replicas, and the producer's quota and rights."},
	{kind: verdict.Transaction, alert: "KafkaTransactionsAborting",
		next: "Look for a record that fails, a transaction timeout that is shorter than the work, or two producers with one transactional id."},
	{kind: verdict.Restore, alert: "KafkaRestoreStuck",
		next: "Check that the changelog's partitions have leaders, and that the state store has room."},
	{kind: verdict.HandlerStuck, alert: "KafkaHandlerStuck",
		when: func(p *verdict.Problem) bool { return p.Spared == verdict.WouldLose }, condition: "if a restart would lose a record",
		next: "Do not restart before you have noted the offset of each record in process, since the commit has passed one and it will not be read again."},
	{kind: verdict.HandlerStuck, alert: "KafkaHandlerStuck",
		when: func(p *verdict.Problem) bool { return p.HoldsProducer }, condition: "if the producer is held up",
		next: "Keep reading the producer's results, and move slow work out of the code that takes them."},
	{kind: verdict.HandlerStuck, alert: "KafkaHandlerStuck", skips: true,
		next: "Check what the handler is waiting for, and give that call a deadline; if every process hangs on this offset, mend or skip the record."},
	{kind: verdict.Callback, alert: "KafkaRebalanceCallbackHung",
		next: "Check what the callback is waiting for, usually a flush or a commit, and give that call a deadline."},
	{kind: verdict.Retried, alert: "KafkaRecordFailing", skips: true,
		next: "Mend what the handler's error names, or skip the record if it can never succeed."},
	{kind: verdict.Poll, alert: "KafkaPollLoopStuck",
		next: "Check what the loop is waiting for, or why it has ended, and call the handler through Process so that the record is named."},
	{kind: verdict.Rebalance, alert: "KafkaRebalanceStuck",
		next: "Read the client's log for why the coordinator refuses it, or else find the member that the group is waiting for."},
	{kind: verdict.CommitRefused, alert: "KafkaCommitsRefused",
		next: "Check the right to read the group, the coordinator, and whether the member is evicted before each commit."},
	{kind: verdict.Stall, alert: "KafkaPartitionStalled",
		next: "Check the partition's leader, and whether the code that reads the partition is blocked or keeps going back to one record."},
	{kind: verdict.Commit, alert: "KafkaCommitStalled",
		next: "Look for workers that are stuck behind a queue, and call them through Process so that the record and the line are named."},
	{kind: verdict.Failing, alert: "KafkaHandlerFailing",
		next: "Mend what the handler's error names, and then move the group's offsets back to process the failed records again."},
	{kind: verdict.Dropping, alert: "KafkaOutputDropped",
		next: "Mend what the send's error names, usually a record that is too large or a missing right, and then make the lost records again."},
	{kind: verdict.Late, alert: "KafkaRecordsLate",
		next: "Wait if the lateness is falling, and otherwise add consumers or speed the handler up."},
	{kind: verdict.Down, alert: "KafkaConsumerDown", skips: true,
		next: "Start the service or find why it crashes; if it has been retired, delete its group."},
	{kind: verdict.Stalled, alert: "KafkaGroupStalled", skips: true,
		next: "Read the log or the status page of the member that owns the partition; if the owner changes and the offset does not, mend or skip the record."},
	{kind: verdict.LossNear, alert: "KafkaDataLossNear",
		next: "Raise the topic's retention now to buy time, and then see whether the consumer is stalled or only slow."},
	{kind: verdict.Lost, alert: "KafkaDataLost",
		next: "Raise the topic's retention to stop more loss, and recover the deleted records from their source."},
	{kind: verdict.LossAhead, alert: "KafkaRetentionBeforeCatchUp",
		next: "Raise the topic's retention until the backlog is gone, or add consumers so that it goes sooner."},
	{kind: verdict.FallingBehind, alert: "KafkaFallingBehind", when: lacks(capacity.FewPartitions), condition: "if no partition is left for another consumer",
		next: "Speed the handler up, or work on several records of a partition at once; more partitions help only with records that are yet to come."},
	{kind: verdict.FallingBehind, alert: "KafkaFallingBehind", when: lacks(capacity.HotPartition), condition: "if one partition is hot",
		next: "Find the key that fills that partition and spread it, or work on several of its records at once."},
	{kind: verdict.FallingBehind, alert: "KafkaFallingBehind", when: lacks(capacity.FewConsumers), condition: "if there are too few consumers",
		next: "Add consumers up to the number that is needed, unless they all wait for one database or quota, which more of them would only share."},
	{kind: verdict.FallingBehind, alert: "KafkaFallingBehind",
		next: "Add consumers or speed the handler up if the application is always busy, and otherwise look at fetch latency and throttling."},
	{kind: verdict.LagHigh, alert: "KafkaLagTimeHigh",
		next: "Wait if the lateness is falling, and otherwise add consumers or speed the handler up."},
	{kind: verdict.WorkersBehind, alert: "KafkaWorkersFallingBehind",
		next: "Add workers or speed them up, and give their queue a limit before it fills the memory."},
	{kind: verdict.NotCommitting, alert: "KafkaNotCommitting",
		next: "Check that automatic commits are on, or that the application commits."},
	{kind: verdict.TransactionOpen, alert: "KafkaTransactionOpen",
		next: "Find the producer with kafka-transactions.sh, and abort its transaction if that has outlasted its timeout."},
	{kind: verdict.NothingAssigned, alert: "KafkaNothingAssigned",
		next: "Check the topic's name and the right to read it, or else read the client's log for why it cannot join."},
	{kind: verdict.OffsetsJumped, alert: "KafkaOffsetsJumped",
		next: "Do nothing if the topic is written in transactions, and otherwise recover the deleted records from their source."},
	{kind: verdict.RebalanceStorm, alert: "KafkaRebalanceStorm",
		next: "Look for a member that crashes in a loop, or that is evicted because its work outlasts the poll interval."},
	{kind: verdict.Saturated, alert: "KafkaControllerSaturated",
		next: "Check what the loop is waiting for if it is stuck in one event, and otherwise give it less to do."},
	{kind: verdict.OffsetsStale, alert: "KafkaOffsetsStale",
		next: "Look for a broker that is down or hangs, credentials that have expired, or a topic that was deleted."},
	{kind: verdict.RetentionUnknown, alert: "KafkaRetentionUnknown",
		next: "Give the consumer's user the right DescribeConfigs on the topic."},
}

func lacks(what capacity.Shortage) func(p *verdict.Problem) bool {
	return func(p *verdict.Problem) bool { return p.Shortage == what }
}

func entryFor(p *verdict.Problem) *entry {
	kind := p.Kind
	if p.Shortage != "" && (kind == verdict.Late || kind == verdict.LagHigh) { // The same helps, however late it has become.
		kind = verdict.FallingBehind
	}
	for i := range table {
		if e := &table[i]; e.kind == kind && (e.when == nil || e.when(p)) {
			return e
		}
	}
	return new(entry)
}

// Next returns the next step, in one sentence.
func Next(p *verdict.Problem) string { return entryFor(p).next }
