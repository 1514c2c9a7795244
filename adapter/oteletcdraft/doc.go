// Package oteletcdraft reports the metrics of an etcd raft node.
//
// It measures the application's goroutine that receives from Node.Ready. It
// does not see the Node's own goroutine, nor a separate one that applies
// entries; give that one a [raftctl.Loop] with another thread id.
//
// An event is a Ready, which may hold many proposals and has no queue time. A Ready shows the term and the commit
// index only when one of them changes, so after a restart both are absent until then.
package oteletcdraft
