package kgodriver

import (
	"context"
	"regexp"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/adapter/otelkgo"
	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// OutsideCases are those of [otelkgo.WatchLag] that any cluster can stage.
func OutsideCases() []suite.Case {
	return []suite.Case{
		{Name: "the only member dies", Waits: true, Run: memberDies},
		{Name: "partitions without a commit", Run: withoutCommits},
		{Name: "a marker at the end", Waits: true, Run: lastMarker},
		{Name: "a marker that was deleted before the watcher began", Run: deletedMarker},
		{Name: "an aborted and an open transaction", Waits: true, Run: transactions},
		{Name: "retention passes the group, and a commit passes the end", Run: outOfRange},
		{Name: "groups of each protocol", Run: eachProtocol},
		{Name: "an old commit, and a burst", Run: func(s *suite.Scene) { oldCommit(s, true) }},
		{Name: "an old commit, and a burst, without reading", Run: func(s *suite.Scene) { oldCommit(s, false) }},
		{Name: "what is deleted loses its series", Run: deletions},
	}
}

// WatchLag watches the groups whose names begin with the scene's, for the rest of
// the test. The watcher has that name too, so [suite.Scene.Faulty] covers its errors.
func WatchLag(s *suite.Scene, opts ...otelkafka.Option) *grouplag.Watcher {
	opts = append(s.Options(otelkafka.WithClientID(s.Group), grouplag.IncludeGroups(regexp.QuoteMeta(s.Group)+".*")), opts...)
	watcher := testkit.Must(otelkgo.WatchLag(s.Client, opts...))(s.T)
	s.T.Cleanup(func() { assert.NoError(s.T, watcher.Close()) })
	return watcher
}

// GroupLag expects group-lag.
func GroupLag(values ...float64) suite.Want { return suite.Of(semconv.GroupLag, values...) }

// Unknown expects group-unknown-partitions, which is higher for a moment when a group is new.
func Unknown(values ...float64) suite.Want {
	return suite.Of(semconv.GroupUnknownPartitions, values...).ViaAny()
}

// Members expects group-members.
func Members(values ...float64) suite.Want { return suite.Of(semconv.GroupMembers, values...).ViaAny() }

// Exceeds waits until the one series of a metric is above a value.
func Exceeds(s *suite.Scene, name string, value float64) {
	s.T.Helper()
	s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
		assert.Greater(t, suite.Value(t, points.Find(name)), value)
	})
}

// Rounds waits until every broker has been asked anew n times.
func Rounds(s *suite.Scene, n int) {
	s.T.Helper()
	for range n {
		began := time.Now()
		s.Until(func(t *assert.CollectT, _ otelkafkatest.Points) {
			waited := time.Since(began).Seconds()
			for _, age := range s.Reader.Collect().Find(semconv.GroupOffsetsAge).Values() {
				assert.Less(t, age, waited)
			}
		})
	}
}

// Consume has a new member read and commit n records.
func Consume(s *suite.Scene, tp fetch.TopicPartition, n int, opts ...kgo.Opt) *kgo.Client {
	member := s.NewClient(append(opts, kgo.ConsumeTopics(tp.Topic), kgo.DisableAutoCommit(), kgo.FetchMaxWait(100*time.Millisecond))...)
	ctx := s.Context()
	for n > 0 {
		require.NoError(s.T, ctx.Err())
		n -= member.PollRecords(ctx, n).NumRecords()
	}
	require.NoError(s.T, member.CommitUncommittedOffsets(ctx))
	return member
}

func memberDies(s *suite.Scene) {
	tp := s.Log(50)
	member := Consume(s, tp, 50, kgo.ConsumerGroup(s.Group))
	WatchLag(s)
	group := semconv.GroupID(s.Group)
	s.Soon(GroupLag(0).At(tp).With(group, semconv.ClientID(s.Group)), Members(1).With(group, semconv.Protocol(semconv.ProtocolClassic)),
		suite.Of(semconv.GroupStalledTime, 0), suite.Of(semconv.GroupLagTime, 0), Unknown(0),
		suite.Of(semconv.GroupInState, 1).With(semconv.State(semconv.StateStable)))

	member.Close()
	s.Produce(tp, 30)
	s.Soon(GroupLag(30), suite.Of(semconv.GroupLead, 50).With(group, semconv.Topic(tp.Topic)), Members(0),
		suite.Of(semconv.GroupInState, 1).With(semconv.State(semconv.StateEmpty)))
	Exceeds(s, semconv.GroupStalledTime, suite.Intervals(5).Seconds())
	Exceeds(s, semconv.GroupLagTime, suite.Intervals(5).Seconds())
}

func withoutCommits(s *suite.Scene) {
	partitions, neverRead := s.CreateTopic(s.NewName(), nil, 10, 20, 30), s.Log(5)
	s.Commit(s.Group, partitions[1], 5)
	WatchLag(s)
	s.Soon(GroupLag(15), GroupLag(15).At(partitions[1]), Unknown(2))
	s.Soon(suite.Of(semconv.GroupLagSum, 15), suite.Of(semconv.GroupRecordsWithoutCommit, 40).ViaAny())
	assert.Empty(s.T, s.Reader.Collect().With(semconv.Topic(neverRead.Topic)))

	// Only its members say that a group reads a topic on which it has yet to commit.
	s.NewClient(kgo.ConsumerGroup(s.Group+"-new"), kgo.ConsumeTopics(partitions[0].Topic), kgo.DisableAutoCommit())
	s.Soon(GroupLag(15), Unknown(3).With(semconv.GroupID(s.Group+"-new")))
}

func lastMarker(s *suite.Scene) {
	tp := s.Log(0)
	s.Transaction(tp, 5)(kgo.TryCommit)
	s.Commit(s.Group, tp, 5)
	require.NoError(s.T, WatchLag(s).Wait(s.Context()))
	caughtUp := []suite.Want{GroupLag(0), suite.Of(semconv.GroupStalledTime, 0), suite.Of(semconv.GroupLagTime, 0), suite.Of(semconv.GroupLead, 5)}
	s.Now(caughtUp...)
	Rounds(s, 3)
	s.Now(caughtUp...)

	s.Produce(tp, 1)
	s.Soon(GroupLag(1))
	Exceeds(s, semconv.GroupStalledTime, suite.Intervals(2).Seconds())
}

func deletedMarker(s *suite.Scene) {
	tp := s.Log(0)
	s.Transaction(tp, 5)(kgo.TryCommit)
	s.Commit(s.Group, tp, 5)
	s.DeleteRecords(tp, 6)
	require.NoError(s.T, WatchLag(s).Wait(s.Context()))
	s.Now(GroupLag(0), suite.Of(semconv.GroupLead), suite.Of(semconv.StatusLevel, 0))
}

func transactions(s *suite.Scene) {
	tp := s.Log(5)
	s.Commit(s.Group, tp, 5)
	s.Transaction(tp, 200)(kgo.TryAbort)
	WatchLag(s)
	s.Soon(GroupLag(0).Via(201), suite.Of(semconv.GroupStalledTime, 0))

	end := s.Transaction(tp, 20)
	s.Soon(GroupLag(20), suite.Of(semconv.GroupStalledTime))
	end(kgo.TryCommit)
	s.Soon(GroupLag(21))
	Exceeds(s, semconv.GroupStalledTime, suite.Intervals(2).Seconds())
}

func outOfRange(s *suite.Scene) {
	tp := s.CreateTopic(s.NewName(), map[string]string{"retention.ms": "3600000"}, 1000)[0]
	s.Commit(s.Group, tp, 100)
	s.DeleteRecords(tp, 900)
	WatchLag(s)
	s.Soon(GroupLag(100), suite.Of(semconv.GroupLead, -800), suite.Of(semconv.GroupLeadTime, 0), Unknown(0))

	s.Commit(s.Group, tp, 2000)
	s.Produce(tp, 600)
	Rounds(s, 2)
	s.Now(GroupLag(), suite.Of(semconv.GroupLead), suite.Of(semconv.GroupLeadTime), suite.Of(semconv.GroupStalledTime), Unknown(1))
}

func eachProtocol(s *suite.Scene) {
	tp, shared := s.Log(50), s.CreateTopic(s.NewName(), nil, 0, 0)
	Consume(s, tp, 10, kgo.ConsumerGroup(s.Group+"-classic"))
	Consume(s, tp, 20, kgo.ConsumerGroup(s.Group+"-consumer"), kgo.ServerSideBalancer())
	s.StableGroup(s.Group+"-connect", "connect")
	s.StableGroup(s.Group+"-sr", "sr")
	WatchLag(s)
	of := func(name string, protocol semconv.GroupProtocol, lags ...float64) []suite.Want {
		group := semconv.GroupID(s.Group + "-" + name)
		return []suite.Want{GroupLag(lags...).With(group), Members(1).With(group, semconv.Protocol(protocol))}
	}
	s.Soon(of("classic", semconv.ProtocolClassic, 40)...)
	s.Soon(of("consumer", semconv.ProtocolConsumer, 30)...)
	s.Soon(of("connect", semconv.ProtocolClassic)...)
	s.Soon(of("sr", semconv.ProtocolClassic)...)

	// The share group reads one partition. On the other, the broker gives it no start offset.
	queue := semconv.GroupID(s.Group + "-share")
	ShareOne(s, s.Group+"-share", shared[0], 25)
	s.Soon(GroupLag(25).With(queue).At(shared[0]).ViaAny(), Members(1).With(queue, semconv.Protocol(semconv.ProtocolShare)))
	points := s.Reader.Collect().With(queue)
	assert.Equal(s.T, 2.0, float64(len(points.Find(semconv.GroupLag)))+suite.Value(s.T, points.Find(semconv.GroupUnknownPartitions)))
	assert.NotContains(s.T, points.Find(semconv.GroupLag).Values(), -1.0)
}

// ShareOne gives a share group a member that has finished all of tp but the last records.
func ShareOne(s *suite.Scene, group string, tp fetch.TopicPartition, unread int) {
	member := s.NewClient(kgo.ShareGroup(group), kgo.ConsumeTopics(tp.Topic), kgo.FetchMaxWait(100*time.Millisecond))
	// A new group begins at the end, once it has been assigned the partition.
	var last *kgo.Record
	testkit.Eventually(s.T, func(t *assert.CollectT) {
		if last == nil {
			s.Produce(tp, 1)
		}
		ctx, cancel := context.WithTimeout(s.T.Context(), 200*time.Millisecond)
		defer cancel()
		for r := range member.PollFetches(ctx).RecordsAll() {
			r.Ack(kgo.AckAccept)
			last = r
		}
		require.NotNil(t, last)
		assert.Equal(t, s.End(tp)-1, last.Offset)
	})
	require.NoError(s.T, member.FlushAcks(s.Context()))
	s.Produce(tp, unread)
}

func oldCommit(s *suite.Scene, mayRead bool) {
	tp := s.CreateTopic(s.NewName(), map[string]string{"retention.ms": "86400000"}, 0)[0]
	began := time.Now()
	for age := 12 * time.Hour; age >= 3*time.Hour; age -= 30 * time.Minute {
		s.ProduceAt(tp, 20, began.Add(-age))
	}
	s.Commit(s.Group, tp, s.End(tp)-20)
	require.NoError(s.T, WatchLag(s, otelkafka.WithRecordLookups(mayRead)).Wait(s.Context()))
	aged := func(age float64) {
		s.T.Helper()
		points := s.Reader.Collect()
		slack := time.Since(began).Seconds() + 1
		assert.InDelta(s.T, age, suite.Value(s.T, points.Find(semconv.GroupLagTime)), slack)
		assert.InDelta(s.T, 86400-age, suite.Value(s.T, points.Find(semconv.GroupLeadTime)), slack)
	}
	aged(10800)

	s.Commit(s.Group, tp, s.End(tp))
	s.Soon(GroupLag(0), suite.Of(semconv.GroupLagTime, 0).ViaAny(), suite.Of(semconv.GroupLeadTime, 86400).ViaAny())
	s.Produce(tp, 100)
	s.Soon(GroupLag(100))
	Rounds(s, 2)
	aged(0)
}

func deletions(s *suite.Scene) {
	kept, forgotten, remade := s.Log(10), s.Log(20), s.Log(30)
	for _, tp := range []fetch.TopicPartition{kept, forgotten, remade} {
		s.Commit(s.Group, tp, 1)
	}
	s.Commit(s.Group+"-old", kept, 2)
	WatchLag(s)
	s.Soon(GroupLag(9, 8).At(kept), GroupLag(19).At(forgotten), GroupLag(29).At(remade))
	gone := func(name string) {
		s.T.Helper()
		s.Until(func(t *assert.CollectT, points otelkafkatest.Points) {
			assert.Empty(t, points.With(semconv.GroupID(name)))
			assert.Empty(t, points.With(semconv.Topic(name)))
		})
	}

	require.NoError(s.T, testkit.Must(s.Admin.DeleteGroup(s.Context(), s.Group+"-old"))(s.T).Err)
	gone(s.Group + "-old")
	require.NoError(s.T, testkit.Must(s.Admin.DeleteOffsets(s.Context(), s.Group, kadm.TopicsSet{forgotten.Topic: {0: {}}}))(s.T).Error())
	gone(forgotten.Topic)
	require.NoError(s.T, testkit.Must(s.Admin.DeleteTopic(s.Context(), remade.Topic))(s.T).Err)
	gone(remade.Topic)

	s.Client = s.NewClient() // The old one would go on writing to the old topic's id.
	s.Admin = kadm.NewClient(s.Client)
	s.CreateTopic(remade.Topic, nil, 5)
	Rounds(s, 2)
	s.Now(GroupLag(9))
	s.Commit(s.Group, remade, 2)
	s.Soon(GroupLag(3).At(remade))
}
