package overview

import "github.com/kafkaotel/kafka-otel/semconv"

// places says where the points of each metric go. A metric that is not here is not shown.
var places = map[string]func(ts *tables, t *tags, v Value){
	semconv.RecordsLag:                   func(ts *tables, t *tags, v Value) { ts.partition(t).Lag = v },
	semconv.RecordsLead:                  func(ts *tables, t *tags, v Value) { ts.partition(t).Lead = v },
	semconv.RecordsLagTime:               func(ts *tables, t *tags, v Value) { ts.partition(t).LagTime = v },
	semconv.RecordsLeadTime:              func(ts *tables, t *tags, v Value) { ts.partition(t).LossIn = v },
	semconv.PartitionStalledTime:         func(ts *tables, t *tags, v Value) { ts.partition(t).Stalled = v },
	semconv.TransactionStalledTime:       func(ts *tables, t *tags, v Value) { ts.partition(t).TransactionStalled = v },
	semconv.RecordsUncommitted:           func(ts *tables, t *tags, v Value) { ts.partition(t).Uncommitted = v },
	semconv.CommitStalledTime:            func(ts *tables, t *tags, v Value) { ts.partition(t).CommitStalled = v },
	semconv.RestoreRemainingRecordsTotal: func(ts *tables, t *tags, v Value) { ts.partition(t).RestoreLeft = v },
	semconv.RestoreRemainingTime:         func(ts *tables, t *tags, v Value) { ts.partition(t).RestoreTime = v },
	semconv.ProcessActiveTime:            func(ts *tables, t *tags, v Value) { ts.partition(t).InProcess.raise(v) },

	semconv.RecordsLagSum:              func(ts *tables, t *tags, v Value) { ts.openThread(t).lagSum.add(v) },
	semconv.RecordsCatchUpTime:         func(ts *tables, t *tags, v Value) { ts.openThread(t).CatchUp.raise(v) },
	semconv.AssignedPartitions:         func(ts *tables, t *tags, v Value) { ts.openThread(t).Assigned = v },
	semconv.OffsetsAge:                 func(ts *tables, t *tags, v Value) { ts.openThread(t).OffsetsAge = v },
	semconv.ClusterSilentTime:          func(ts *tables, t *tags, v Value) { ts.openThread(t).ClusterSilent = v },
	semconv.RetentionUnknownPartitions: func(ts *tables, t *tags, v Value) { ts.openThread(t).RetentionUnknown = v },
	semconv.LastPollSecondsAgo:         func(ts *tables, t *tags, v Value) { ts.openThread(t).LastPoll = v },
	semconv.ProcessRatio:               func(ts *tables, t *tags, v Value) { ts.openThread(t).Busy.raise(v) },
	semconv.ProcessLatencyAvg:          func(ts *tables, t *tags, v Value) { ts.openThread(t).ProcessLatency.raise(v) },
	semconv.RebalanceActiveTime:        func(ts *tables, t *tags, v Value) { ts.openThread(t).Rebalancing.raise(v) },
	semconv.TasksAssignedLatencyMax:    func(ts *tables, t *tags, v Value) { ts.openThread(t).AssignedLatency.raise(v) },
	semconv.TasksRevokedLatencyMax:     func(ts *tables, t *tags, v Value) { ts.openThread(t).RevokedLatency.raise(v) },
	semconv.TasksLostLatencyMax:        func(ts *tables, t *tags, v Value) { ts.openThread(t).LostLatency.raise(v) },
	semconv.RebalanceTotal:             func(ts *tables, t *tags, v Value) { ts.thread(t).Rebalances.add(v) },
	semconv.RecordsConsumedTotal:       func(ts *tables, t *tags, v Value) { ts.thread(t).Consumed.add(v) },
	semconv.RecordsExpiredTotal:        func(ts *tables, t *tags, v Value) { ts.thread(t).Expired.add(v) },
	semconv.ProcessTotal:               func(ts *tables, t *tags, v Value) { ts.thread(t).Processed.add(v) },
	semconv.FailedProcessTotal:         func(ts *tables, t *tags, v Value) { ts.thread(t).Failed.add(v) },
	semconv.FailedCommitTotal:          func(ts *tables, t *tags, v Value) { ts.thread(t).FailedCommits.add(v) },
	semconv.TasksCallbackActiveTime: func(ts *tables, t *tags, v Value) {
		if row := ts.openThread(t); v.N >= row.InCallback.N {
			row.Callback, row.InCallback = t.callback, v
		}
	},

	semconv.RecordSendTotal:   func(ts *tables, t *tags, v Value) { ts.output(t).Sent.add(v) },
	semconv.RecordErrorTotal:  func(ts *tables, t *tags, v Value) { ts.output(t).Failed.add(v) },
	semconv.RecordsPending:    func(ts *tables, t *tags, v Value) { ts.output(t).Pending = v },
	semconv.RecordPendingTime: func(ts *tables, t *tags, v Value) { ts.output(t).PendingTime = v },
	semconv.TxnCommitTotal:    func(ts *tables, t *tags, v Value) { ts.output(t).Commits = v },
	semconv.TxnAbortTotal:     func(ts *tables, t *tags, v Value) { ts.output(t).Aborts = v },

	semconv.GroupMembers:              func(ts *tables, t *tags, v Value) { ts.group(t).Members = v },
	semconv.GroupInState:              func(ts *tables, t *tags, _ Value) { ts.group(t).State = new(t.state) },
	semconv.GroupLag:                  func(ts *tables, t *tags, v Value) { ts.group(t).noteLag(t.topic, t.partition, v.N) },
	semconv.GroupLagSum:               func(ts *tables, t *tags, v Value) { ts.groupTopic(t).Lag = v },
	semconv.GroupRecordsWithoutCommit: func(ts *tables, t *tags, v Value) { ts.group(t).WithoutCommit += int64(v.N) },
	semconv.GroupLead:                 func(ts *tables, t *tags, v Value) { ts.groupTopic(t).Lead = v },
	semconv.GroupLagTime:              func(ts *tables, t *tags, v Value) { ts.groupTopic(t).LagTime = v },
	semconv.GroupLeadTime:             func(ts *tables, t *tags, v Value) { ts.groupTopic(t).LossIn = v },
	semconv.GroupStalledTime:          func(ts *tables, t *tags, v Value) { ts.groupTopic(t).Stalled = v },
	semconv.GroupInputRate:            func(ts *tables, t *tags, v Value) { ts.groupTopic(t).InputRate = v },
	semconv.GroupCommitRate:           func(ts *tables, t *tags, v Value) { ts.groupTopic(t).CommitRate = v },
	semconv.GroupCatchUpTime:          func(ts *tables, t *tags, v Value) { ts.group(t).CatchUp = v },
	semconv.GroupConsumersNeeded:      func(ts *tables, t *tags, v Value) { ts.group(t).Needed = v },
	semconv.GroupUnknownPartitions:    addUnknowns,
	semconv.GroupOffsetsAge:           func(ts *tables, _ *tags, v Value) { ts.groupsAge.raise(v) },
	semconv.GroupsAge:                 func(ts *tables, _ *tags, v Value) { ts.groupsAge.raise(v) },

	semconv.ClassicGroupCount:  countGroups,
	semconv.ConsumerGroupCount: countGroups,
	semconv.ShareGroupCount:    countGroups,
	semconv.StreamsGroupCount:  countGroups,

	semconv.ActiveControllerCount:   func(ts *tables, t *tags, v Value) { ts.controller(t).Active = v },
	semconv.AvgIdleRatio:            func(ts *tables, t *tags, v Value) { ts.controller(t).Idle = v },
	semconv.EventActiveTime:         func(ts *tables, t *tags, v Value) { ts.controller(t).InEvent = v },
	semconv.LastAppliedRecordOffset: func(ts *tables, t *tags, v Value) { ts.controller(t).Applied = v },
	semconv.CurrentEpoch:            func(ts *tables, t *tags, v Value) { ts.controller(t).Epoch = v },
}

func countGroups(ts *tables, t *tags, v Value) { ts.coordinator(t).States[t.state] += v.N }

func addUnknowns(ts *tables, t *tags, v Value) {
	if t.topic == "" { // A right hides even its name.
		ts.group(t).Unknowns += int64(v.N)
	} else {
		ts.groupTopic(t).Unknowns = int64(v.N)
	}
}
