package exporter

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/scrape"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// noCommit is both the offset and the lag of a partition on which a group has no commit.
const noCommit = -1

type groupFamilies struct{ offset, offsetSum, lag, lagSum *scrape.Family }

func (e *Exporter) addGroups(p labelled) {
	members := p.Family("kafka_consumergroup_members", "Members of the group.")
	f := groupFamilies{
		offset:    p.Family("kafka_consumergroup_current_offset", "The group's commit, or -1 if it has none."),
		offsetSum: p.Family("kafka_consumergroup_current_offset_sum", "The sum of kafka_consumergroup_current_offset over a topic's partitions."),
		lag:       p.Family("kafka_consumergroup_lag", "End offset minus the group's commit, or -1 if it has none."),
		lagSum:    p.Family("kafka_consumergroup_lag_sum", "The sum of kafka_consumergroup_lag over the partitions that have a commit."),
	}
	leaderless := e.topics.byLeader(func(leader int32) bool { return leader == noLeader })[noLeader]
	for g := range instrument.Offsets(e.config.Provider, e.maxAge) {
		name := attribute.String("consumergroup", semconv.Text(g.Group))
		if g.Members.OK {
			members.Add(p.labels(name), g.Members.Value)
		}
		for _, t := range g.Topics {
			partitions := slices.DeleteFunc(t.Partitions, func(p instrument.PartitionOffsets) bool { return e.onlyAssigned && !p.Assigned })
			if slices.ContainsFunc(partitions, func(p instrument.PartitionOffsets) bool { return p.Commit.Known() }) {
				f.add(p.labels(name, semconv.Topic(t.Topic)), partitions, leaderless[t.Topic])
			}
		}
	}
}

// add gives no lag for a partition without a leader. The watcher still has its last end, but Kafka's tool has none, and nor has this page.
func (f *groupFamilies) add(labels *scrape.Labels, partitions []instrument.PartitionOffsets, leaderless []int32) {
	var offsetSum, lagSum int64
	anyLag := false
	for _, p := range partitions {
		offset, lag := int64(noCommit), int64(noCommit)
		if p.Commit.Known() {
			offset, lag = p.Commit.Value(), p.End.Value()-p.Commit.Value()
		}
		offsetSum += offset
		f.offset.AddPartition(labels, p.Partition, offset)
		if !p.End.Known() || slices.Contains(leaderless, p.Partition) {
			continue
		}
		if f.lag.AddPartition(labels, p.Partition, lag); p.Commit.Known() {
			lagSum, anyLag = lagSum+lag, true
		}
	}
	if f.offsetSum.Add(labels, offsetSum); anyLag { // 0 would say that the group has caught up.
		f.lagSum.Add(labels, lagSum)
	}
}
