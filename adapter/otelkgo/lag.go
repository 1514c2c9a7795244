package otelkgo

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/adapter/internal/consumer"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// WatchLag reports how far behind every group of cl's cluster is, whether or not its
// consumers are alive. [grouplag.IncludeGroups] and its siblings narrow that down.
//
// It asks with cl's seeds, dialer and credentials, on one connection of its own to each
// broker, so that cl's requests never wait behind it. Closing the watcher leaves cl open.
func WatchLag(cl *kgo.Client, opts ...otelkafka.Option) (*grouplag.Watcher, error) {
	if cl == nil {
		return nil, errors.New("otelkgo: the client is nil")
	}
	c := newCluster(cl)
	c.readCommitted = false // A commit does not say how its group reads, and Kafka's own tool goes by the high watermark.
	s, seeds := lagSource{c}, config.OptionFunc(func(cfg *config.Config) { cfg.Brokers = option[[]string](cl, kgo.SeedBrokers) })
	watcher, err := grouplag.NewWatcher(grouplag.Source{
		Metadata: s.metadata, List: s.list, Commits: s.commits, Describe: s.describe, Bounds: s.bounds,
		Peek: s.peek, Search: s.search, Configs: s.configs, Timeout: c.brokers.Timeout(), Close: c.brokers.Close,
	}, append([]otelkafka.Option{otelkafka.WithClientID(option[string](cl, kgo.ClientID)), seeds}, opts...)...)
	if err != nil {
		c.brokers.Close()
	}
	return watcher, err
}

// lagSource is a cluster's look-ups in the types of package grouplag. This file has those about logs.
type lagSource struct{ cluster *cluster }

func (s lagSource) metadata(ctx context.Context, names []string) (grouplag.Metadata, error) {
	brokers, topics, err := s.cluster.metadata(ctx, names)
	answer := grouplag.Metadata{Brokers: brokers, ClusterID: s.cluster.id.Get()}
	for _, topic := range topics {
		answer.Topics = append(answer.Topics, grouplag.Topic(topic))
	}
	return answer, err
}

func (s lagSource) configs(ctx context.Context, topics []string) (map[string]grouplag.TopicConfig, error) {
	found, err := s.cluster.configs(ctx, topics)
	configs := make(map[string]grouplag.TopicConfig, len(found))
	for name, config := range found {
		configs[name] = grouplag.TopicConfig(config)
	}
	return configs, err
}

func (s lagSource) bounds(ctx context.Context, broker int32, partitions []grouplag.TopicPartition) ([]grouplag.Bounds, error) {
	converted := make([]fetch.TopicPartition, len(partitions))
	for i, tp := range partitions {
		converted[i] = fetch.TopicPartition(tp)
	}
	found, err := s.cluster.offsets(ctx, broker, converted)
	bounds := make([]grouplag.Bounds, 0, len(found))
	for _, b := range found {
		start, hasStart := b.Start.Value()
		if end, hasEnd := b.End.Value(); hasStart && hasEnd {
			bounds = append(bounds, grouplag.Bounds{TopicPartition: grouplag.TopicPartition(b.TopicPartition), Start: start, End: end})
		}
	}
	return bounds, err
}

func (s lagSource) search(ctx context.Context, broker int32, searches []grouplag.Search) ([]grouplag.Found, error) {
	resp, err := consumer.Ask(ctx, s.cluster.brokers, broker, roundTrip[*kmsg.ListOffsetsResponse](func() kmsg.Request {
		req := kmsg.NewPtrListOffsetsRequest()
		for _, search := range slices.SortedFunc(slices.Values(searches), func(a, b grouplag.Search) int { return strings.Compare(a.Topic, b.Topic) }) {
			if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != search.Topic {
				req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: search.Topic})
			}
			p, topic := kmsg.NewListOffsetsRequestTopicPartition(), &req.Topics[len(req.Topics)-1]
			p.Partition, p.Timestamp = search.Partition, search.At.UnixMilli()
			topic.Partitions = append(topic.Partitions, p)
		}
		return req
	}))
	if err != nil {
		return nil, err
	}
	var found []grouplag.Found
	var failure consumer.Failure
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			if !failure.Note(topic.Topic, p.ErrorCode, kerr.ErrorForCode(p.ErrorCode)) {
				found = append(found, grouplag.Found{
					TopicPartition: grouplag.TopicPartition{Topic: topic.Topic, Partition: p.Partition},
					Record:         grouplag.Record{Offset: p.Offset, Timestamp: time.UnixMilli(p.Timestamp)},
				})
			}
		}
	}
	return found, failure.Err()
}

func (s lagSource) peek(ctx context.Context, broker int32, reads []grouplag.Read) (peeks []grouplag.Peek, _ error) {
	converted := make([]fetch.Read, len(reads))
	for i, read := range reads {
		converted[i] = fetch.Read{TopicPartition: fetch.TopicPartition(read.TopicPartition), Offset: read.Offset, MaxBytes: read.MaxBytes}
	}
	err := s.cluster.fetch(ctx, broker, converted, true, func(read fetch.Read, data *kmsg.FetchResponseTopicPartition) {
		opts := kgo.ProcessFetchPartitionOpts{Topic: read.Topic, Partition: read.Partition, Offset: read.Offset, IsolationLevel: kgo.ReadCommitted()}
		found, next := kgo.ProcessFetchPartition(opts, data, option[kgo.Decompressor](s.cluster.application, kgo.WithDecompressor), nil)
		peek := grouplag.Peek{
			TopicPartition: grouplag.TopicPartition(read.TopicPartition), Next: next, Records: make([]grouplag.Record, len(found.Records)),
			Open: 0 <= data.LastStableOffset && data.LastStableOffset <= next && data.LastStableOffset < data.HighWatermark,
		}
		for i, r := range found.Records {
			peek.Records[i] = grouplag.Record{Offset: r.Offset, Timestamp: r.Timestamp}
		}
		peek.Bytes, peek.Offsets = consumer.Measure(data.RecordBatches)
		peeks = append(peeks, peek)
	})
	return peeks, err
}
