package otelkgo

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/groupcoord"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// The first versions of ListGroups that give these.
const (
	versionWithStates    = 4
	versionWithProtocols = 5
)

// WatchGroups reports the groups of cl's cluster by broker and state, with one
// ListGroups per broker at each refresh. It asks through cl, and closing the
// watcher leaves cl open.
//
// Kafka silently leaves out the groups that cl may not describe, unless it may
// describe the cluster.
func WatchGroups(cl *kgo.Client, opts ...otelkafka.Option) (*groupcoord.Watcher, error) {
	if cl == nil {
		return nil, errors.New("otelkgo: the client is nil")
	}
	return groupcoord.NewWatcher(groupcoord.Source{
		Brokers: func(ctx context.Context) ([]int32, error) { return listBrokers(ctx, cl) },
		List: func(ctx context.Context, broker int32) (groupcoord.Listing, error) {
			return listGroups(ctx, cl, broker)
		},
	}, append([]otelkafka.Option{otelkafka.WithClientID(option[string](cl, kgo.ClientID))}, opts...)...)
}

func listBrokers(ctx context.Context, cl *kgo.Client) ([]int32, error) {
	return lookup.Hedge(ctx, func(ctx context.Context) ([]int32, error) {
		req := kmsg.NewPtrMetadataRequest()
		req.Topics = []kmsg.MetadataRequestTopic{} // Nil would ask for every topic.
		resp, err := req.RequestWith(ctx, cl)
		if err != nil {
			return nil, err
		}
		ids := make([]int32, len(resp.Brokers))
		for i, broker := range resp.Brokers {
			ids[i] = broker.NodeID
		}
		return ids, nil
	})
}

func listGroups(ctx context.Context, cl *kgo.Client, broker int32) (groupcoord.Listing, error) {
	// Cancelling on Close would drop a connection that the application uses.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookup.Deadline)
	defer cancel()
	resp, err := kmsg.NewPtrListGroupsRequest().RequestWith(ctx, cl.Broker(int(broker)))
	if err != nil {
		return groupcoord.Listing{}, err
	}
	listing := groupcoord.Listing{HasStates: resp.Version >= versionWithStates, HasProtocols: resp.Version >= versionWithProtocols}
	for _, g := range resp.Groups {
		listing.Groups = append(listing.Groups, groupcoord.Group{
			ID: g.Group, Protocol: semconv.GroupProtocol(g.GroupType), State: semconv.GroupState(g.GroupState),
		})
	}
	return listing, kerr.ErrorForCode(resp.ErrorCode)
}
