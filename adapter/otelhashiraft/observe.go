package otelhashiraft

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/kafkaotel/kafka-otel/raftctl"
)

// drained is how long the FSM must have been idle for its queue to be empty.
const drained = 50 * time.Millisecond

// watch is what is known of the node around an FSM.
type watch struct {
	// Raft holds a lock of its own while it calls the observer, which takes
	// mu. So registering, which takes raft's lock, has another.
	registering sync.Mutex
	deregister  func()

	mu          sync.Mutex
	leader      raft.ServerID // the last that was counted, and its term
	term        uint64
	lastApplied uint64
	busy        bool
	idleSince   time.Time
}

func (f *fsm) Observe(node *raft.Raft) {
	f.registering.Lock()
	defer f.registering.Unlock()
	if f.deregister != nil {
		f.deregister()
	}
	f.deregister = nil
	if node == nil {
		f.loop.Follow(nil)
		return
	}
	// With a filter and no channel, nothing is queued, so nothing blocks or is dropped.
	observer := raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if change, ok := o.Data.(raft.LeaderObservation); ok {
			f.sawLeader(change.LeaderID, node.CurrentTerm())
		}
		return false
	})
	node.RegisterObserver(observer)
	f.deregister = func() { node.DeregisterObserver(observer) }
	_, leader := node.LeaderWithID()
	f.sawLeader(leader, node.CurrentTerm())
	f.loop.Follow(func() raftctl.Status {
		return raftctl.Status{
			Active: node.State() == raft.Leader, Epoch: node.CurrentTerm(),
			Applied: f.appliedIndex(node), Committed: node.CommitIndex(),
		}
	})
}

// sawLeader counts elections. A follower that loses touch has no leader for a
// while, and then the same one again in the same term.
func (f *fsm) sawLeader(leader raft.ServerID, term uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if leader != "" && (leader != f.leader || term != f.term) {
		f.leader, f.term = leader, term
		f.loop.LeaderChanged()
	}
}

// applying notes that all entries before first, if it is not 0, are applied.
func (w *watch) applying(first uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.busy, w.lastApplied = true, max(w.lastApplied+1, first)-1
}

func (w *watch) applied(last uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.busy, w.idleSince, w.lastApplied = false, time.Now(), max(w.lastApplied, last)
}

// appliedIndex is the last entry that the FSM has finished. Raft's own index
// includes entries that are only queued for the FSM, but also those that the
// FSM never sees, so it is right once the queue is empty.
func (w *watch) appliedIndex(node *raft.Raft) uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.busy && time.Since(w.idleSince) > drained {
		w.lastApplied = max(w.lastApplied, node.AppliedIndex()) // It is kept, or the next event would go back.
	}
	return w.lastApplied
}
