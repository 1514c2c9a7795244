package otelkgo

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/rebalance"
)

// groupConsumer finds a group consumer's partitions. The client's offset maps
// list those that were polled or committed. Only the coordinator knows the rest.
type groupConsumer struct {
	client   *kgo.Client
	observer *observer
	group    string
	adjusted bool         // the application picks its own offsets on assignment
	start    fetch.Offset // where a partition with no commit begins

	commits     commitMemory
	coordinator consumer.Coordinator

	// mu guards membership, which hooks, callbacks, claims and look-ups all change.
	// Hooks may hold the client's locks, so the client is never called under it.
	mu         sync.Mutex
	membership membership
}

func newGroupConsumer(cl *kgo.Client, o *observer, group string) *groupConsumer {
	type adjustFn = func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error)
	// A client that is configured for KIP-848 joins with these balancers where the broker lacks it.
	cooperative := slices.ContainsFunc(option[[]kgo.GroupBalancer](cl, kgo.Balancers), kgo.GroupBalancer.IsCooperative)
	return &groupConsumer{
		client: cl, observer: o, group: group,
		adjusted:   option[adjustFn](cl, kgo.AdjustFetchOffsetsFn) != nil,
		start:      startOf(option[kgo.Offset](cl, kgo.ConsumeStartOffset)),
		commits:    commitMemory{placeholders: placeholdersOf(cl)},
		membership: membership{eager: !cooperative},
	}
}

func (g *groupConsumer) view() view {
	id, number := g.client.GroupMetadata()
	return view{generation{id, number}, g.client.Context().Err() != nil, g.observer.hooked.Load()}
}

func (g *groupConsumer) locked(f func(m *membership)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f(&g.membership)
}

// signal applies an event, and passes on what it means for the rebalance in progress.
func (g *groupConsumer) signal(e event) {
	var todo actions
	var changed bool
	g.locked(func(m *membership) { todo, changed = m.apply(e) })
	switch tracker := g.observer.instruments.Rebalance; {
	case todo&beginRebalance != 0:
		tracker.RebalanceBegan()
	case todo&endRebalance != 0:
		tracker.RebalanceEnded(context.Background())
	case todo&failRebalance != 0:
		tracker.RebalanceFailed()
	case todo&abandonRebalance != 0:
		tracker.RebalanceAbandoned()
	}
	if changed {
		g.observer.refresh()
	}
}

// callback notes a running callback, and returns what to call when it ends.
func (g *groupConsumer) callback(kind rebalance.Callback) (end func()) {
	g.locked(func(m *membership) { m.callbacks++ })
	if kind == rebalance.Lost {
		g.signal(lostBegan)
	}
	return func() {
		g.locked(func(m *membership) { m.callbacks-- })
		if kind == rebalance.Lost {
			g.signal(lostEnded)
		}
	}
}

// heartbeat notes a KIP-848 heartbeat.
func (g *groupConsumer) heartbeat() {
	current, ask := g.view().generation, false
	g.locked(func(m *membership) { ask = m.noteHeartbeat(current, time.Now()) })
	if ask {
		g.observer.refresh()
	}
}

func (g *groupConsumer) claims(claims []fetch.Claim) (_ []fetch.Claim, complete bool) {
	var lost bool
	g.locked(func(m *membership) { lost = m.phase == losing })
	if lost {
		return claims, true
	}
	uncommitted, committed, doubtful := g.commits.read(g.client)
	for topic, partitions := range uncommitted {
		for partition, position := range partitions {
			claim := claimAt(topic, partition, position)
			if commit, ok := committed[topic][partition]; ok {
				claim.LastCommit = fetch.At(commit.Offset)
			}
			if !g.adjusted {
				claim.Origin = claim.LastCommit
			}
			claims = append(claims, claim)
		}
	}
	for topic, partitions := range committed {
		for partition, position := range partitions {
			if _, listed := uncommitted[topic][partition]; !listed {
				claim := claimAt(topic, partition, position)
				claim.LastCommit = claim.Position
				claims = append(claims, claim)
			}
		}
	}
	v, mapped := g.view(), len(claims)
	g.locked(func(m *membership) {
		claims, complete = m.addUnmapped(claims, v, func(tp fetch.TopicPartition) bool {
			_, polled := uncommitted[tp.Topic][tp.Partition]
			_, resumed := committed[tp.Topic][tp.Partition]
			return polled || resumed
		})
	})
	for i := range claims {
		claim := &claims[i]
		if _, isCommit := claim.Origin.Value(); i >= mapped && isCommit {
			claim.LastCommit = claim.Origin
		}
		claim.NoCommit = claim.LastCommit == fetch.Offset{} && (i < mapped || claim.Origin != fetch.Offset{})
		if g.adjusted || doubtful(claim.TopicPartition) {
			claim.LastCommit, claim.NoCommit = fetch.Offset{}, false
		}
	}
	return claims, complete || g.coversTopics(claims)
}

func claimAt(topic string, partition int32, position kgo.EpochOffset) fetch.Claim {
	return fetch.Claim{
		TopicPartition: fetch.TopicPartition{Topic: topic, Partition: partition},
		Position:       fetch.At(position.Offset),
	}
}

// coversTopics reports whether claims are every partition that there is to own.
func (g *groupConsumer) coversTopics(claims []fetch.Claim) bool {
	total := 0
	for _, topic := range g.client.GetConsumeTopics() {
		total += int(partitionCount(g.client, topic, 0))
	}
	return total > 0 && len(claims) == total
}

// partitionCount counts the partitions in the client's metadata, given a
// number that are known to exist.
func partitionCount(cl *kgo.Client, topic string, known int32) int32 {
	for ; ; known++ {
		if leader, epoch, _ := cl.PartitionLeader(topic, known); leader < 0 && epoch < 0 {
			return known
		}
	}
}

// discover asks the coordinator, if the membership wants that.
func (g *groupConsumer) discover(ctx context.Context) (changed bool, _ error) {
	v := g.view()
	var changes uint64
	var wanted, classic bool
	g.locked(func(m *membership) { changes, wanted, classic = m.changes, m.wantsAnswer(v, time.Now()), m.classic })
	if !wanted {
		return false, nil
	}
	answer, err := g.ask(ctx, v.member, classic || !option[bool](g.client, kgo.ServerSideBalancer))
	_, denied := errors.AsType[*lookup.Denial](err)
	g.locked(func(m *membership) {
		m.askedAt = time.Now()
		changed = denied != m.denied
		m.denied = denied
		changed = err == nil && m.takeAnswer(answer, v.generation, changes) || changed
	})
	return changed, err
}
