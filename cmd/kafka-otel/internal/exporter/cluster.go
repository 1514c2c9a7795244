package exporter

import (
	"net"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/scrape"
	"github.com/kafkaotel/kafka-otel/semconv"
)

type partitionFamilies struct {
	end, start, leader, replicas, inSync, preferred, underReplicated *scrape.Family
}

// addTo leaves out the answers to requests that began before oldest.
func (t *topics) addTo(p labelled, oldest time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	brokers := p.Family("kafka_brokers", "Brokers in the cluster, or 0 if none answers.")
	if t.describedAt.Before(oldest) {
		brokers.Add(p.labels(), 0) // An alert on too few brokers would end if the series went.
		return
	}
	brokers.Add(p.labels(), int64(len(t.brokers)))
	info := p.Family("kafka_broker_info", "1, under the id and address of each broker.")
	for _, b := range t.brokers {
		address := net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
		info.Add(p.labels(attribute.String("id", strconv.Itoa(int(b.NodeID))), attribute.String("address", address)), 1)
	}
	count := p.Family("kafka_topic_partitions", "Partitions of the topic.")
	f := partitionFamilies{
		end:             p.Family("kafka_topic_partition_current_offset", "The partition's end offset, which is its high watermark."),
		start:           p.Family("kafka_topic_partition_oldest_offset", "The partition's log start offset."),
		leader:          p.Family("kafka_topic_partition_leader", "The id of the broker that leads the partition."),
		replicas:        p.Family("kafka_topic_partition_replicas", "Replicas of the partition."),
		inSync:          p.Family("kafka_topic_partition_in_sync_replica", "Replicas of the partition that are in sync."),
		preferred:       p.Family("kafka_topic_partition_leader_is_preferred", "1 if the partition's first replica leads it, and else 0."),
		underReplicated: p.Family("kafka_topic_partition_under_replicated_partition", "1 if some replica of the partition is not in sync, and else 0."),
	}
	for _, topic := range t.all {
		labels := p.labels(semconv.Topic(topic.name))
		count.Add(labels, int64(len(topic.partitions)))
		for i := range topic.partitions {
			f.add(labels, &topic.partitions[i], oldest)
		}
	}
}

func (f *partitionFamilies) add(labels *scrape.Labels, p *partition, oldest time.Time) {
	f.replicas.AddPartition(labels, p.number, int64(p.replicas))
	f.inSync.AddPartition(labels, p.number, int64(p.inSync))
	f.preferred.AddPartition(labels, p.number, oneIf(p.preferred))
	f.underReplicated.AddPartition(labels, p.number, oneIf(p.inSync < p.replicas))
	if p.leader == noLeader {
		return
	}
	f.leader.AddPartition(labels, p.number, int64(p.leader))
	if p.start.askedAt.After(oldest) {
		f.start.AddPartition(labels, p.number, p.start.offset)
	}
	if p.end.askedAt.After(oldest) {
		f.end.AddPartition(labels, p.number, p.end.offset)
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
