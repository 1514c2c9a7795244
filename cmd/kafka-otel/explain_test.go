package main

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

func TestExplainAGroupThatHasDied(t *testing.T) {
	t.Parallel()
	broker := fiveGroups(t).Brokers[0]
	for _, args := range []string{"late -brokers " + broker, "-brokers " + broker + " late", "-interval 1s late -brokers=" + broker} {
		r := finish(t, command(t, strings.Fields("explain "+args)...))
		assert.Equal(t, result{output: `Group late: classic, Empty, 0 members, lag 10

WARNING (down): group late: it has no members, and records on orders/0 have waited for 3 h
  Where: orders/0, offset 10
  Next step: Start the service or find why it crashes; if it has been retired, delete its group.
  Only if this record is the cause: stop every member of the group, and run this command. The group then never processes the record, or any before it on that partition.
    kafka-consumer-groups.sh --bootstrap-server ` + broker + ` --group late --topic orders:0 --reset-offsets --to-offset 11 --execute

PARTITION  COMMIT  END  LAG  LAG TIME  UNTIL LOSS  OWNER
orders/0   10      20   10   3h00m     20h59m      -
orders/1   0       0    0    0s        1d00h       -
`}, r)
	}
	assert.Contains(t, finish(t, command(t, "explain", "idle", "-brokers", broker)).output, "\nNothing is wrong.\n")
}

// stuckGroup has a member that never commits. Its records on orders/0 are 3 minutes old, and it has no commit on orders/1.
func stuckGroup(t *testing.T, group string) *suite.Cluster {
	s := suite.NewScene(t, suite.Adapter{}, suite.StartFake(t, suite.Setup{}))
	orders := s.CreateTopic("orders", nil, 0, 7)
	s.ProduceAt(orders[0], 30, time.Now().Add(-3*time.Minute))
	s.Commit(group, orders[0], 10)
	member := s.NewClient(kgo.ConsumerGroup(group), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit(), kgo.ClientID("app\x1b"))
	require.NoError(t, member.PollFetches(s.Context()).Err())
	return s.Cluster
}

func TestExplainAGroupThatIsStuck(t *testing.T) {
	t.Parallel()
	const group = "-a (b)\x1b]0;x\a\u202e"
	broker := stuckGroup(t, group).Brokers[0]
	text := finish(t, command(t, "explain", "-brokers", broker, "-for", "1s", "--", group))
	assert.Regexp(t, `\nSUSPECTED \(stalled\): records on orders/0 have waited for 3 min, and the commit has not moved in the \d+ s that explain has watched`, text.output)
	assert.Regexp(t, `\norders/0 +10 +30 +20 +3m\d\ds +\S+ +app\\x1b\S+ on \S+\norders/1 +- +7 +- +- +- +app\\x1b\S+ on \S+\n$`, text.output)
	assert.NotContains(t, text.output, "Nothing is wrong")

	asJSON := finish(t, command(t, "explain", "-json", "-brokers", broker, "-interval", "50ms", "-stuck-after", "500ms", "-for", "2s", "--", group))
	require.Zero(t, asJSON.status, asJSON.log)
	for _, r := range text.output + text.log + asJSON.output + asJSON.log {
		assert.True(t, r == '\n' || strconv.IsPrint(r), "%q", r)
	}
	var parsed explanation
	require.NoError(t, json.Unmarshal([]byte(asJSON.output), &parsed))
	assert.Equal(t, group, parsed.Group.Group)
	assert.Nil(t, parsed.Suspected)
	require.Len(t, parsed.Problems, 1)
	assert.Regexp(t, `have waited for 3 min, and the commit has not moved for at least \d+ s$`, parsed.Problems[0].Text)
	assert.True(t, parsed.Problems[0].Critical)
	first := parsed.Partitions[0]
	assert.Equal(t, []overview.Value{overview.Of(10), overview.Of(30), overview.Of(20)}, []overview.Value{first.Commit, first.End, first.Lag})
	assert.Equal(t, "app\x1b", first.Owner.Client)
	for field := range strings.FieldsSeq("time group protocol state members level problem problems suspected warnings partitions commit end lag_seconds owner owner_left next skip") {
		assert.Contains(t, asJSON.output, `"`+field+`": `)
	}
}

func TestExplainAnUnknownGroup(t *testing.T) {
	t.Parallel()
	broker := fiveGroups(t).Brokers[0]
	for typed, nearest := range map[string]string{"lrage": `"large"`, "LATE": `"late"`, "risk": `"at-risk"`, "id le": `"idle"`, "l.*": `"l`} {
		finish(t, command(t, "explain", typed, "-brokers", broker)).failed(t, 1, `there is no group "`+typed+`". The nearest names are: `+nearest)
	}
	finish(t, command(t, "explain", "a", "-json", "-brokers", suite.StartFake(t, suite.Setup{}).Brokers[0])).failed(t, 1, "no other that this user may describe")
	finish(t, command(t, "explain", "a", "-brokers", closedAddress(t))).failed(t, 1, "connection refused")
}
