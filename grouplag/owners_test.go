package grouplag

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// gives returns the assignment of a member, whose client and host are named after it.
func gives(id string, partitions ...int32) Assignment {
	return Assignment{MemberID: id, ClientID: "client-" + id, Host: "/host-" + id, Topic: "orders", Partitions: partitions}
}

// owners has them as in "0 a client-a /host-a", in order.
func (s *scene) owners() (all []string) {
	for _, p := range s.reader.Collect().Find(semconv.GroupPartitionOwner, semconv.GroupID("app"), semconv.Topic("orders")) {
		assert.Equal(s.t, 1.0, p.Value)
		all = append(all, fmt.Sprintln(p.Tag(semconv.PartitionKey), p.Tag(semconv.MemberIDKey), p.Tag(semconv.MemberClientIDKey), p.Tag(semconv.MemberHostKey)))
	}
	slices.Sort(all)
	return all
}

func TestOwnersAreThoseOfTheLastDescription(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1, 1, 1)
		app := s.addGroup("app", on("orders", end, end)).join(2, "orders")
		app.assignments = []Assignment{gives("a", 0), gives("b", 1, 2)}
		s.watch()
		assert.Equal(t, []string{"0 a client-a /host-a\n", "1 b client-b /host-b\n", "2 b client-b /host-b\n"}, s.owners(), "also without a commit")

		s.change(func() { app.assignments = []Assignment{gives("c", 1)} })
		s.rounds(describeRounds)
		assert.Equal(t, []string{"1 c client-c /host-c\n"}, s.owners(), "the last owner of a partition does not have it")

		s.change(app.leave)
		s.rounds(1)
		assert.Empty(t, s.owners())

		s.expectErrors("refused")
		s.upset("Describe", fails(errRefused))
		s.change(func() { app.join(1, "orders") })
		s.rounds(1)
		assert.Empty(t, s.owners(), "nor does it once the group has other members")
	})
}

func TestOwnersCanBeTurnedOff(t *testing.T) {
	for _, option := range []otelkafka.Option{WithOwners(false), otelkafka.WithPartitionTag(false)} {
		inScene(t, func(t *testing.T, s *scene) {
			app, _ := s.addApp()
			app.join(1, "orders").assignments = []Assignment{gives("a", 0)}
			s.watch(option)
			assert.Empty(t, s.owners())
			assert.Len(t, s.lags(), 1)
		})
	}
}

func TestAnOwnerKeepsAUsersTagOfTheSameName(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app, _ := s.addApp()
		app.join(1, "orders").assignments = []Assignment{gives("a", 0)}
		s.watch(otelkafka.WithAttributes(attribute.String("member.host", "ours")))
		assert.Len(t, s.reader.Collect().Find(semconv.GroupPartitionOwner, attribute.String("exported-member.host", "ours"), semconv.MemberHostKey.String("/host-a")), 1)
	})
}

func TestWhenEveryGroupStallsEachHasItsShareOfTheSeries(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		const groups, partitions = 100, 60
		testkit.ExpectErrors(t, "a metric has")
		s.addTopic("orders", slices.Repeat([]int32{1}, partitions)...).logs[0].write(1000, 0)
		var numbers []int32
		for number := range int32(partitions) {
			numbers = append(numbers, number)
		}
		offsets := slices.Repeat([]int64{end - 10}, partitions)
		for i := range groups - 1 {
			s.addGroup(fmt.Sprint("other-", i), on("orders", offsets...)).join(1, "orders")
		}
		// The member with the last partition is stuck, and the other is busy with the first.
		app := s.addGroup("app", on("orders", offsets...)).join(2, "orders")
		app.assignments = []Assignment{gives("busy", numbers[:partitions-1]...), gives("stuck", partitions-1)}
		l := newLimited(t, 0)
		s.watch(l.Option())
		for range 65 {
			offsets[0]++
			s.change(func() { app.commit(on("orders", offsets...)) })
			s.skip(1)
		}

		points := l.Points(t)
		assert.Equal(t, slices.Repeat([]float64{2}, groups), points.Find(semconv.StatusLevel).Values())
		assert.Len(t, points.Find(semconv.GroupPartitionStalledTime, semconv.GroupID("other-0")), mostRests/groups)
		assert.Len(t, points.Find(semconv.GroupPartitionStalledTime, semconv.GroupID("app"), semconv.Partition(partitions-1)), 1)

		testkit.Must(l.tables.Read())(t)
		for subject, p := range l.tables.Cases()[0].Problems() {
			if subject.Group == "other-0" {
				assert.Equal(t, partitions-1, p.More, "those without a series are counted too")
				return
			}
		}
		assert.Fail(t, "the group has no problem")
	})
}

func TestTablesHaveTheWorstPartitionWithoutTagsForEach(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1, 1, 1)
		s.addGroup("app", on("orders", end-1, end-5, end-5)).join(1, "orders")
		l := newLimited(t, 0)
		s.watch(l.Option(), otelkafka.WithMaxDelay(2*time.Hour)) // A problem would name its own partition.
		assert.Equal(t, &overview.Place{Topic: "orders", Partition: 1}, testkit.Must(l.tables.Read())(t).Groups[0].Worst)
		assert.Empty(t, s.watcher.cluster.groups["app"].subscriptions["orders"].series)
	})
}
