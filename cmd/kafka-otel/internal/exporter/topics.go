package exporter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// The timestamps for which ListOffsets gives the two ends of a log.
const earliest, latest = -2, -1

// noLeader is the leader of a partition that has none.
const noLeader = -1

// topics asks about every topic of a cluster in rounds, and keeps the latest answers.
type topics struct {
	client *kgo.Client
	filter config.Filter
	runner *lookup.Runner

	// mu guards the rest, and is never held during a request.
	mu          sync.Mutex
	describedAt time.Time
	brokers     []kmsg.MetadataResponseBroker
	all         []topic // in the order of their names
}

type topic struct {
	name       string
	id         [16]byte
	partitions []partition // in order
}

type partition struct {
	number, leader   int32
	replicas, inSync int32
	preferred        bool
	start, end       answer
}

// answer is an offset. The zero value is older than any.
type answer struct {
	offset  int64
	askedAt time.Time
}

func newTopics(ctx context.Context, client *kgo.Client, filter config.Filter, interval time.Duration) *topics {
	id, _ := client.OptValue(kgo.ClientID).(string)
	return &topics{client: client, filter: filter, runner: lookup.NewRunner(ctx, report.New(id, ""), interval, shortestLife)}
}

// repeat does not wait for a round to end, so that a broker that hangs delays no other.
func (t *topics) repeat(ctx context.Context, interval time.Duration) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			go t.round()
		}
	}
}

// round leaves it to the runner to report errors.
func (t *topics) round() {
	_, _ = t.runner.Do("list the topics", t.describe)
	var leaders sync.WaitGroup
	for broker, asked := range t.byLeader(func(leader int32) bool { return leader != noLeader }) {
		leaders.Go(func() {
			_, _ = t.runner.Do(fmt.Sprintf("look up the offsets of all topics at broker %d", broker), func(ctx context.Context) error {
				// The start comes first, or it could be beyond the end.
				return cmp.Or(t.askOffsets(ctx, broker, asked, earliest), t.askOffsets(ctx, broker, asked, latest))
			})
		})
	}
	leaders.Wait()
}

func (t *topics) describe(ctx context.Context) error {
	askedAt := time.Now()
	resp, err := lookup.Hedge(ctx, func(ctx context.Context) (*kmsg.MetadataResponse, error) {
		return kmsg.NewPtrMetadataRequest().RequestWith(ctx, t.client)
	})
	if err != nil || len(resp.Brokers) == 0 { // A broker that has just started knows none, and no topic either.
		return err
	}
	var all []topic
	for i := range resp.Topics {
		if found := &resp.Topics[i]; found.Topic != nil && len(found.Partitions) > 0 && t.filter.Takes(*found.Topic) {
			all = append(all, newTopic(found))
		}
	}
	slices.SortFunc(all, func(a, b topic) int { return cmp.Compare(a.name, b.name) })

	t.mu.Lock()
	defer t.mu.Unlock()
	for _, next := range all {
		next.keepOffsets(t.find(next.name))
	}
	t.describedAt, t.all = askedAt, all
	t.brokers = slices.SortedFunc(slices.Values(resp.Brokers), func(a, b kmsg.MetadataResponseBroker) int { return cmp.Compare(a.NodeID, b.NodeID) })
	return nil
}

func newTopic(found *kmsg.MetadataResponseTopic) topic {
	partitions := make([]partition, len(found.Partitions))
	for i, p := range found.Partitions {
		partitions[i] = partition{
			number: p.Partition, leader: max(p.Leader, noLeader), replicas: int32(len(p.Replicas)), inSync: int32(len(p.ISR)),
			preferred: len(p.Replicas) > 0 && p.Leader == p.Replicas[0],
		}
	}
	slices.SortFunc(partitions, func(a, b partition) int { return cmp.Compare(a.number, b.number) })
	return topic{*found.Topic, found.TopicID, partitions}
}

// keepOffsets takes those of an earlier description, unless the topic has been made again since.
func (t topic) keepOffsets(earlier topic) {
	for i := range t.partitions {
		p := &t.partitions[i]
		if known := earlier.find(p.number); known != nil && earlier.id == t.id {
			p.start, p.end = known.start, known.end
		}
	}
}

// find returns a topic with no partitions for one that is not known. The caller holds the lock.
func (t *topics) find(name string) topic {
	if i, found := slices.BinarySearchFunc(t.all, name, func(t topic, name string) int { return cmp.Compare(t.name, name) }); found {
		return t.all[i]
	}
	return topic{}
}

// find returns nil for a partition that is not known.
func (t topic) find(number int32) *partition {
	if i, found := slices.BinarySearchFunc(t.partitions, number, func(p partition, number int32) int { return cmp.Compare(p.number, number) }); found {
		return &t.partitions[i]
	}
	return nil
}

// byLeader returns the partitions that keep accepts, by their leader and then by topic.
func (t *topics) byLeader(keep func(leader int32) bool) map[int32]map[string][]int32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	leaders := map[int32]map[string][]int32{}
	for _, topic := range t.all {
		for _, p := range topic.partitions {
			if !keep(p.leader) {
				continue
			}
			if leaders[p.leader] == nil {
				leaders[p.leader] = map[string][]int32{}
			}
			leaders[p.leader][topic.name] = append(leaders[p.leader][topic.name], p.number)
		}
	}
	return leaders
}

func (t *topics) askOffsets(ctx context.Context, broker int32, asked map[string][]int32, timestamp int64) (failure error) {
	req, askedAt := kmsg.NewPtrListOffsetsRequest(), time.Now()
	for name, numbers := range asked {
		topic := kmsg.ListOffsetsRequestTopic{Topic: name, Partitions: make([]kmsg.ListOffsetsRequestTopicPartition, len(numbers))}
		for i, number := range numbers {
			topic.Partitions[i].Default()
			topic.Partitions[i].Partition, topic.Partitions[i].Timestamp = number, timestamp
		}
		req.Topics = append(req.Topics, topic)
	}
	resp, err := req.RequestWith(ctx, t.client.Broker(int(broker)))
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, topic := range resp.Topics {
		known := t.find(topic.Topic)
		for _, told := range topic.Partitions {
			switch p := known.find(told.Partition); {
			case told.ErrorCode != 0: // Mostly the leader has moved, and the next round knows where to.
				failure = lookup.Routine(fmt.Errorf("topic %q: %w", topic.Topic, kerr.ErrorForCode(told.ErrorCode)))
			case p == nil || told.Offset < 0:
			case timestamp == earliest:
				p.start = answer{told.Offset, askedAt}
			default:
				p.end = answer{told.Offset, askedAt}
			}
		}
	}
	return failure
}
