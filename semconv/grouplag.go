package semconv

import "go.opentelemetry.io/otel/attribute"

// The names of the metrics that package grouplag reports.
const (
	GroupLag                  = "group-lag"
	GroupLagSum               = "group-lag-sum"
	GroupRecordsWithoutCommit = "group-records-without-commit"
	GroupLead                 = "group-lead"
	GroupLagTime              = "group-lag-time"
	GroupLeadTime             = "group-lead-time"
	GroupStalledTime          = "group-stalled-time"
	GroupInputRate            = "group-input-rate"
	GroupCommitRate           = "group-commit-rate"
	GroupCatchUpTime          = "group-catch-up-time"
	GroupConsumersNeeded      = "group-consumers-needed"
	GroupUnknownPartitions    = "group-unknown-partitions"
	GroupPartitionOwner       = "group-partition-owner"
	GroupMembers              = "group-members"
	GroupInState              = "group-state"
	GroupOffsetsAge           = "group-offsets-age"
)

func grouplagMetrics() []Metric {
	var (
		ours     = origin{pkg: "grouplag"}
		perTopic = perClient(GroupIDKey, TopicKey)
		perGroup = func(more ...attribute.Key) [][]attribute.Key {
			return perClient(append([]attribute.Key{GroupIDKey, ProtocolKey}, more...)...)
		}
	)
	return []Metric{
		ours.gauge(GroupLag, unitRecords, perClient(GroupIDKey, TopicKey, PartitionKey),
			"End offset minus the group's commit, never below 0. What retention has deleted is no lag."),
		ours.gauge(GroupLagSum, unitRecords, perTopic, "The sum of group-lag over a topic's partitions, also over those that a limit on series has cut."),
		ours.gauge(GroupRecordsWithoutCommit, unitRecords, perTopic,
			"End offset minus log start offset, summed over the partitions on which the group has no commit."),
		ours.gauge(GroupLead, unitRecords, perTopic,
			"The commit minus the log start offset, of the worst partition. Negative when retention has passed the group."),
		ours.gauge(GroupLagTime, unitSeconds, perTopic, "How long the oldest record beyond the commits has waited."),
		ours.gauge(GroupLeadTime, unitSeconds, perTopic, "Time until retention may delete a record beyond the commits."),
		ours.gauge(GroupStalledTime, unitSeconds, perTopic, "How long records have waited without the commit moving, in the worst partition."),
		ours.gauge(GroupInputRate, "{record}/s", perTopic, "How fast the ends of the topic's logs move."),
		ours.gauge(GroupCommitRate, "{record}/s", perTopic, "How fast the group's commits on the topic move. A reset does not count."),
		ours.gauge(GroupCatchUpTime, unitSeconds, perClient(GroupIDKey),
			"Time until the group's slowest member has no backlog, at the present rates. Absent unless the backlog shrinks."),
		ours.gauge(GroupConsumersNeeded, "{consumer}", perClient(GroupIDKey),
			"How many consumers would keep up at 70% load, and at most the partitions. Absent unless the group is behind, and while it is stuck."),
		ours.gauge(GroupUnknownPartitions, "{partition}", perTopic,
			"Partitions whose lag is not known: they have no commit, no answer, or a commit past the end, or a right hides them."),
		ours.gauge(GroupPartitionOwner, "{member}", perClient(GroupIDKey, TopicKey, PartitionKey, MemberIDKey, MemberClientIDKey, MemberHostKey),
			"1, under the member that has the partition. Absent while none has, and while group-lag is per topic."),
		ours.gauge(GroupMembers, "{member}", perGroup(), "Members of the group, and 0 for an empty one."),
		ours.gauge(GroupInState, "{group}", perGroup(StateKey), "1, under the state that the group is in."),
		ours.gauge(GroupOffsetsAge, unitSeconds, perClient(BrokerIDKey),
			"Age of the stalest answer from a broker about groups, commits or end offsets."),
	}
}
