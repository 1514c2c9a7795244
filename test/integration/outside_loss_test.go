//go:build integration

package integration

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// commandScene is the command on real Kafka, for a scene's group.
type commandScene struct {
	*suite.Scene
	program string
}

func (s commandScene) run(args ...string) string {
	output, err := exec.CommandContext(s.T.Context(), s.program, append(args, "-brokers", s.Brokers[0])...).CombinedOutput()
	require.NoError(s.T, err, string(output))
	return string(output)
}

// showsNoLoss takes what top shows from the lag on.
func (s commandScene) showsNoLoss(row string) {
	assert.Regexp(s.T, `UNTIL LOSS +TREND\n`+s.Group+` +Empty +0 +`+row+` +-\n$`, s.run("top", "-include-groups", s.Group))
	assert.Regexp(s.T, `Nothing is wrong|no problem yet`, s.run("explain", s.Group))
}

func (s commandScene) watch() testkit.Watching {
	return testkit.StartWatch(s.T, exec.CommandContext(s.T.Context(), s.program, "watch", "-brokers", s.Brokers[0], "-include-groups", s.Group, "-interval", "100ms"))
}

// expire has retention empty a log, and then gives that a week again.
func (s commandScene) expire(tp fetch.TopicPartition) {
	retain := func(ms string) {
		altered := testkit.Must(s.Admin.AlterTopicConfigs(s.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: &ms}}, tp.Topic))(s.T)
		require.NoError(s.T, altered[0].Err)
	}
	retain("1")
	testkit.Eventually(s.T, func(t *assert.CollectT) {
		starts, err := s.Admin.ListStartOffsets(s.Context(), tp.Topic)
		require.NoError(t, err)
		assert.Equal(t, s.End(tp), starts[tp.Topic][tp.Partition].Offset)
	})
	retain("604800000")
	testkit.Eventually(s.T, func(t *assert.CollectT) {
		described, err := s.Admin.DescribeTopicConfigs(s.Context(), tp.Topic)
		require.NoError(t, err)
		for _, setting := range described[0].Configs {
			assert.True(t, setting.Key != "retention.ms" || setting.MaybeValue() == "604800000")
		}
	})
}

// shareAll has a share group acknowledge 7 records and then 50, all six days old, and leave.
func (s commandScene) shareAll() fetch.TopicPartition {
	tp := s.Log(0)
	alter := kmsg.NewPtrIncrementalAlterConfigsRequest()
	alter.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: s.Group,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}},
	}}
	require.Zero(s.T, testkit.Must(alter.RequestWith(s.Context(), s.Client))(s.T).Resources[0].ErrorCode)
	member := s.NewClient(kgo.ShareGroup(s.Group), kgo.ConsumeTopics(tp.Topic), kgo.FetchMaxWait(100*time.Millisecond))
	ctx, cancel := context.WithTimeout(s.T.Context(), time.Minute)
	defer cancel()
	for _, left := range []int{7, 50} {
		s.ProduceAt(tp, left, time.Now().Add(-6*24*time.Hour))
		for left > 0 {
			require.NoError(s.T, ctx.Err())
			for r := range member.PollFetches(ctx).RecordsAll() {
				r.Ack(kgo.AckAccept)
				left--
			}
		}
		require.NoError(s.T, member.FlushAcks(ctx))
	}
	member.Close()

	describe := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	describe.Groups = []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: s.Group}}
	testkit.Eventually(s.T, func(t *assert.CollectT) {
		resp, err := describe.RequestWith(s.Context(), s.Client)
		require.NoError(t, err)
		require.NotEmpty(t, resp.Groups[0].Topics)
		stored := resp.Groups[0].Topics[0].Partitions[0]
		assert.Zero(t, stored.Lag)
		assert.Less(t, stored.StartOffset, int64(57), "Kafka's start offset stays behind")
	})
	return tp
}

func TestTheCommandOnLogsThatRetentionEmpties(t *testing.T) {
	program := testkit.BuildCommand(t)
	run := func(name string, test func(s commandScene)) {
		t.Run(name, func(t *testing.T) { test(commandScene{suite.NewScene(t, kgodriver.Adapter(), realKafka(t)), program}) })
	}
	run("a share group has acknowledged everything", func(s commandScene) {
		tp := s.shareAll()
		kgodriver.WatchLag(s.Scene)
		s.Soon(kgodriver.GroupLag(0), suite.Of(semconv.GroupLead, 57))
		s.expire(tp)
		s.Soon(kgodriver.GroupLag(0), suite.Of(semconv.GroupLead, 0), suite.Of(semconv.StatusLevel, 0))
		s.showsNoLoss(`0 +0s +7d00h`)
	})
	run("a share group of old records gets a new one", func(s commandScene) {
		tp := s.shareAll()
		began := time.Now()
		s.Produce(tp, 1)
		require.NoError(s.T, kgodriver.WatchLag(s.Scene).Wait(s.Context()))
		s.Now(kgodriver.GroupLag(1), suite.Of(semconv.StatusLevel, 0))
		lagTime := suite.Value(s.T, s.Reader.Collect().Find(semconv.GroupLagTime))
		assert.LessOrEqual(s.T, lagTime, time.Since(began).Seconds()+0.002)
		s.showsNoLoss(`1 +\d+s +6d23h`)
	})
	run("a group has read all of a transaction", func(s commandScene) {
		tp := s.Log(0)
		s.Transaction(tp, 5)(kgo.TryCommit)
		s.Commit(s.Group, tp, 5)
		require.NoError(s.T, kgodriver.WatchLag(s.Scene).Wait(s.Context()))
		s.expire(tp)
		s.Soon(kgodriver.GroupLag(0), suite.Of(semconv.GroupLead, 0), suite.Of(semconv.StatusLevel, 0))
		s.showsNoLoss(`0 +0s +7d00h`)
	})
	run("the recipe for scaling wakes a group for a partition without a commit", func(s commandScene) {
		partitions := s.CreateTopic(suite.UniqueName(), nil, 5, 0)
		s.Group = "billing" // as in the query
		s.Commit(s.Group, partitions[0], 5)
		s.T.Cleanup(func() { _, _ = s.Admin.DeleteGroup(context.Background(), s.Group) }) // The cluster may be gone.
		w := s.watch()
		scales := func(records string, want int) {
			var page string
			testkit.Eventually(s.T, func(t *assert.CollectT) {
				page = w.Scrape(t)
				assert.Regexp(t, `\ngroup_records_without_commit\{.*\} `+records+`\n`, page)
			})
			checkScaling(s.T, page, want)
		}
		scales("0", 0)
		s.Produce(partitions[1], 3)
		scales("3", 1)
		s.DeleteRecords(partitions[1], 3)
		scales("0", 0)
	})
}
