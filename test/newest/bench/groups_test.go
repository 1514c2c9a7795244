//go:build unix

package bench

import (
	"bufio"
	"context"
	"crypto/md5"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The cluster of many groups: each reads one of the topics, and has a backlog.
const (
	watchedTopics     = 20
	watchedPartitions = 50 // of a topic
	watchedRecords    = 20 // of a partition at first, and the most that a group is behind
)

func watchedTopic(i int) string { return fmt.Sprint("topic-", i%watchedTopics) }

// serveGroups is the other process for the watcher's benchmark. Each line of input is a number of groups, of members
// in each, and of records to add to each partition. Every group then commits, as far behind as it was.
// The answer is how many requests that read there have been, and how many of them were ListGroups.
func serveGroups() error {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return err
	}
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableClientMetrics())
	if err != nil {
		return err
	}
	defer client.Close()
	for i := range watchedTopics {
		if err := cluster.CreateTopic(watchedTopic(i), watchedPartitions, nil); err != nil {
			return err
		}
	}
	var requests, listings atomic.Int64
	var live atomic.Pointer[liveGroups]
	cluster.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if key := kmsg.Key(req.Key()); key != kmsg.Produce && key != kmsg.OffsetCommit {
			if requests.Add(1); key == kmsg.ListGroups {
				listings.Add(1)
			}
		}
		resp := live.Load().answer(req)
		return resp, nil, resp != nil
	})
	fmt.Println(cluster.ListenAddrs()[0])

	end := 0
	for input := bufio.NewScanner(os.Stdin); input.Scan(); fmt.Println(requests.Load(), listings.Load()) {
		var groups, members, records int
		if _, err := fmt.Sscan(input.Text(), &groups, &members, &records); err != nil {
			return err
		}
		if members > 0 {
			live.Store(&liveGroups{groups, members})
		}
		if end += records; records > 0 {
			if err := advance(client, groups, records, end); err != nil {
				return err
			}
		}
	}
	return nil
}

// liveGroups stands in for the coordinator, since thousands of real members would take the whole machine.
type liveGroups struct{ groups, members int }

// answer returns nil for a request that is left to kfake, as all are if g is nil.
func (g *liveGroups) answer(req kmsg.Request) kmsg.Response {
	if g == nil {
		return nil
	}
	switch resp := req.ResponseKind().(type) {
	case *kmsg.ListGroupsResponse:
		for i := range g.groups {
			resp.Groups = append(resp.Groups, kmsg.ListGroupsResponseGroup{Group: fmt.Sprint("group-", i), ProtocolType: "consumer", GroupState: "Stable", GroupType: "classic"})
		}
		return resp
	case *kmsg.DescribeGroupsResponse:
		for _, id := range req.(*kmsg.DescribeGroupsRequest).Groups {
			resp.Groups = append(resp.Groups, kmsg.DescribeGroupsResponseGroup{Group: id, State: "Stable", ProtocolType: "consumer", Members: g.membersOf(id)})
		}
		return resp
	default:
		return nil
	}
}

func (g *liveGroups) membersOf(id string) (members []kmsg.DescribeGroupsResponseGroupMember) {
	group, _ := strconv.Atoi(strings.TrimPrefix(id, "group-")) // It is one of those listed.
	for i := range g.members {
		topic := kmsg.ConsumerMemberAssignmentTopic{Topic: watchedTopic(group)}
		for p := i; p < watchedPartitions; p += g.members {
			topic.Partitions = append(topic.Partitions, int32(p))
		}
		members = append(members, kmsg.DescribeGroupsResponseGroupMember{
			MemberID: fmt.Sprintf("consumer-%s-%x", id, md5.Sum(fmt.Append(nil, id, i))), ClientID: "consumer-" + id, ClientHost: fmt.Sprint("/10.0.0.", i),
			MemberAssignment: (&kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{topic}}).AppendTo(nil),
		})
	}
	return members
}

func advance(client *kgo.Client, groups, records, end int) error {
	var batch []*kgo.Record
	for i := range watchedTopics {
		for n := range int32(watchedPartitions * records) {
			batch = append(batch, &kgo.Record{Topic: watchedTopic(i), Partition: n % watchedPartitions, Value: make([]byte, 100)})
		}
	}
	if err := client.ProduceSync(context.Background(), batch...).FirstErr(); err != nil {
		return err
	}
	for group := range groups {
		commits := kadm.Offsets{}
		for p := range watchedPartitions {
			commits.AddOffset(watchedTopic(group), int32(p), int64(end-(group/watchedTopics+p)%watchedRecords), -1)
		}
		if err := kadm.NewClient(client).CommitAllOffsets(context.Background(), fmt.Sprint("group-", group), commits); err != nil {
			return err
		}
	}
	return nil
}

// askBare is the baseline's process. For each line of input, which is a broker's address, it makes
// the five requests of a round with franz-go, and answers with the number of commits.
func askBare() (err error) {
	fmt.Println("ready")
	var client *kgo.Client
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		if client == nil {
			if client, err = kgo.NewClient(kgo.SeedBrokers(input.Text()), kgo.DisableClientMetrics()); err != nil {
				return err
			}
		}
		commits, err := bareRound(context.Background(), client.SeedBrokers()[0])
		if err != nil {
			return err
		}
		fmt.Println(commits)
	}
	return nil
}

func bareRound(ctx context.Context, to *kgo.Broker) (commits int, _ error) {
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, to)
	if err != nil {
		return 0, err
	}
	listing, err := kmsg.NewPtrListGroupsRequest().RequestWith(ctx, to)
	if err != nil {
		return 0, err
	}
	offsetFetch := kmsg.NewPtrOffsetFetchRequest()
	for _, listed := range listing.Groups {
		offsetFetch.Groups = append(offsetFetch.Groups, kmsg.OffsetFetchRequestGroup{Group: listed.Group, MemberEpoch: -1})
	}
	fetched, err := offsetFetch.RequestWith(ctx, to)
	if err != nil {
		return 0, err
	}
	for _, group := range fetched.Groups {
		commits += len(group.Topics[0].Partitions)
	}
	for _, end := range []int64{-2, -1} {
		listOffsets := kmsg.NewPtrListOffsetsRequest()
		for _, topic := range metadata.Topics {
			asked := kmsg.ListOffsetsRequestTopic{Topic: *topic.Topic}
			for _, p := range topic.Partitions {
				asked.Partitions = append(asked.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: p.Partition, CurrentLeaderEpoch: -1, Timestamp: end})
			}
			listOffsets.Topics = append(listOffsets.Topics, asked)
		}
		if _, err := listOffsets.RequestWith(ctx, to); err != nil {
			return 0, err
		}
	}
	return commits, nil
}
