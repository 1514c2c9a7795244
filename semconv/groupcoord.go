package semconv

// The names of the metrics that package groupcoord reports.
const (
	NumGroups                    = "NumGroups"
	NumGroupsPreparingRebalance  = "NumGroupsPreparingRebalance"
	NumGroupsCompletingRebalance = "NumGroupsCompletingRebalance"
	NumGroupsStable              = "NumGroupsStable"
	NumGroupsDead                = "NumGroupsDead"
	NumGroupsEmpty               = "NumGroupsEmpty"
	GroupCount                   = "group-count"
	ClassicGroupCount            = "classic-group-count"
	ConsumerGroupCount           = "consumer-group-count"
	ShareGroupCount              = "share-group-count"
	StreamsGroupCount            = "streams-group-count"
	GroupCompletedRebalanceCount = "group-completed-rebalance-count"
	GroupsAge                    = "groups-age"
)

func groupcoordMetrics() []Metric {
	const pkg, unit = "groupcoord", "{group}"
	var (
		manager     = origin{pkg, "GroupMetadataManager", 180}
		coordinator = origin{pkg: pkg, group: "group-coordinator-metrics"}
		perBroker   = perClient(BrokerIDKey)
		perState    = perClient(BrokerIDKey, StateKey)
	)
	return []Metric{
		manager.gauge(NumGroups, unit, perBroker, "Classic groups, of any protocol type."),
		manager.gauge(NumGroupsPreparingRebalance, unit, perBroker, "Classic groups that wait for members to join."),
		manager.gauge(NumGroupsCompletingRebalance, unit, perBroker, "Classic groups that wait for the leader's assignment."),
		manager.gauge(NumGroupsStable, unit, perBroker, "Classic groups that are stable."),
		manager.gauge(NumGroupsDead, unit, perBroker, "Classic groups that are being removed."),
		manager.gauge(NumGroupsEmpty, unit, perBroker, "Classic groups that have no members."),
		coordinator.gauge(GroupCount, unit, perClient(BrokerIDKey, ProtocolKey), "Groups by protocol."),
		coordinator.gauge(ClassicGroupCount, unit, perState, "Classic groups by state."),
		coordinator.gauge(ConsumerGroupCount, unit, perState, "Groups of the KIP-848 consumer protocol by state."),
		coordinator.gauge(ShareGroupCount, unit, perState, "Share groups by state."),
		coordinator.gauge(StreamsGroupCount, unit, perState, "Streams groups by state."),
		coordinator.counter(GroupCompletedRebalanceCount, "{rebalance}", perBroker,
			"Rebalances that left a classic group stable. Only from a coordinator that reports each change."),
		origin{pkg: pkg}.gauge(GroupsAge, unitSeconds, perBroker,
			"Time since the coordinator last answered a watcher, or since it was first asked."),
	}
}
