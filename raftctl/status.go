package raftctl

// Status is a node's place in its quorum. Terms and indexes start at 1, so a
// number that is left at 0 is unknown, and absent.
type Status struct {
	// Active says that the node is the leader.
	Active bool

	// Epoch is the raft term.
	Epoch uint64

	// Committed and Applied are the indexes of the last such entries.
	Committed, Applied uint64
}

// Follow has the node's status reported. Each collection calls status, so it
// must answer from memory and be safe for concurrent use. Nil stops it.
func (l *Loop) Follow(status func() Status) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status = status
}

// LeaderChanged counts a new leader, whichever node it is.
func (l *Loop) LeaderChanged() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.newLeaders++
}
