// Package otelkgo reports the metrics of a franz-go client that consumes, produces or both.
//
// Change kgo.NewClient to [NewClient], and kgo.OnPartitionsAssigned, Revoked
// and Lost, where you set them, to the functions of the same names here.
//
// # What is measured
//
// A poll is a call of PollFetches or PollRecords. A rebalance runs from the first JoinGroup to a successful
// SyncGroup, and fails with a refused SyncGroup or an error that ends the join. KIP-848 does not show where
// one begins. franz-go also calls callbacks with no partitions, and those calls are samples too. In a transact
// session with no lost callback, a loss reaches the revoke callback and is timed as a revoke.
//
// A group's positions and commits come from the client's offset maps, so polls through the embedded client are
// followed at each refresh, and a commit that another client makes for the group is not seen. A partition that
// was never polled or committed is in neither map, so it and assigned-partitions can be absent during a rebalance.
//
// A record that waits for room in the producer's buffer is pending, and sends through the embedded client count
// too. Close waits at most a second for the failures of pending records. To send a record again through the
// embedded client, set its Context to nil first, or it keeps the context of its first send.
//
// # What Instrument lacks
//
// Without hooks, the coordinator is asked at each refresh, not once per generation. A partition that starts at
// the log's end has no lag or lead until its first record. Without a group, a partition appears at its first poll
// through the returned client, and polls around that client go unnoticed. So do commits around it, which
// failed-commit-total then leaves out.
//
// # WatchGroups
//
// Its listings share the client's connections, so give it a client of its own if commits must never wait behind
// one. A cluster that lists only groups with members, as Azure Event Hubs does, gets counts of only those.
package otelkgo
