package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
)

func TestANarrowWindowCutsNoNumber(t *testing.T) {
	r := reading{Problems: []string{"list groups at broker 1234: no answer in 4000 ms"}, stalest: overview.Of(75)}
	for _, name := range []string{"billing-of-the-north", "請求書の発行と送付の仕事"} {
		g := &overview.Group{Group: name, State: new("Stable"), Members: overview.Of(12)}
		g.Lag, g.Unknowns, g.LagTime, g.LossIn = overview.Of(360), 1, overview.Of(125), overview.Of(90000)
		r.Groups = append(r.Groups, g)
	}
	assert.Equal(t, `00:00:00  groups: 2, worst …
! some values are 1m15s old
! list groups at broker …

GROUP           LAG   LAG TIME
billing…-north  360+  2m05s
請求書…の仕事   360+  2m05s`, strings.Join(frame(r, nil, time.Second, 30, 0), "\n"))

	whole := strings.Fields(strings.Join(frame(r, nil, time.Second, 0, 0), " "))
	for width := 1; width < 100; width++ {
		for _, line := range frame(r, nil, time.Second, width, 0) {
			assert.LessOrEqual(t, textWidth(line), width, line)
			for word := range strings.FieldsSeq(line) {
				if strings.ContainsAny(word, "0123456789") {
					assert.Contains(t, whole, word)
				}
			}
		}
	}
}

func TestASumThatARightHasCutSaysSo(t *testing.T) {
	t.Parallel()
	s := suite.NewScene(t, kgodriver.Adapter(), suite.StartFake(t, suite.Setup{}))
	open, secret := s.Log(5), s.Log(300)
	s.Commit("app", open, 0)
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: secret.Topic, Err: kerr.TopicAuthorizationFailed, Count: -1})
	s.Fake.ControlKey(int16(kmsg.OffsetFetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.KeepControl()
		return &kmsg.OffsetFetchResponse{Version: req.GetVersion(), Groups: []kmsg.OffsetFetchResponseGroup{{Group: "app", Topics: []kmsg.OffsetFetchResponseGroupTopic{
			{Topic: open.Topic, Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{}}},
			{Topic: secret.Topic, Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}},
		}}}}, nil, true
	})
	assert.Regexp(t, `\napp +Empty +0 +5\+ `, finish(t, command(t, "top", "-brokers", s.Brokers[0])).output)
	assert.Contains(t, finish(t, command(t, "explain", "app", "-brokers", s.Brokers[0])).output, "lag 5, 1 partition of unknown lag")
}

func TestANamedGroupOnAClusterThatDoesNotListIt(t *testing.T) {
	t.Parallel()
	c := suite.StartFake(t, suite.Setup{Brokers: 3})
	c.Commit("app", c.Log(10), 4)
	c.Fake.ControlKey(int16(kmsg.ListGroups), func(req kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		return req.ResponseKind(), nil, true
	})
	r := finish(t, command(t, "top", "-brokers", c.Brokers[0], "-include-groups", "app|nobody"))
	assert.Equal(t, result{output: r.output}, r)
	assert.Regexp(t, `TREND\napp +Empty +0 +6 [^\n]*\n$`, r.output)
	assert.Contains(t, finish(t, command(t, "explain", "app", "-brokers", c.Brokers[0])).output, "Group app: classic, Empty, 0 members, lag 6\n")
}

func TestExplainTellsOfRecordsWhereThereIsNoCommit(t *testing.T) {
	t.Parallel()
	c := suite.StartFake(t, suite.Setup{})
	partitions := c.CreateTopic("orders", nil, 0, 3)
	c.Transaction(partitions[0], 5)(kgo.TryCommit)
	c.Commit("app", partitions[0], 5)
	c.DeleteRecords(partitions[0], 6)
	output := finish(t, command(t, "explain", "app", "-brokers", c.Brokers[0])).output
	assert.Contains(t, output, "It has no members, and has never committed on partitions that hold 3 records.")
	assert.NotContains(t, output, "LOST", "only a marker was deleted")
}
