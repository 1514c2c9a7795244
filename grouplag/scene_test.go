package grouplag

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	interval = 5 * time.Second // the default

	// brief is an interval at which many rounds pass before one look-up's deadline.
	brief = 100 * time.Millisecond

	// end is that of every partition at first.
	end = 100
)

var errRefused = errors.New("refused")

// scene is a watcher and its cluster, on synctest's clock. At first there is only broker 1.
type scene struct {
	*fakeCluster
	t       *testing.T
	source  Source // which a test may change before it starts the watcher
	reader  *otelkafkatest.Reader
	watcher *Watcher
}

func inScene(t *testing.T, test func(t *testing.T, s *scene)) {
	synctest.Test(t, func(t *testing.T) {
		c := &fakeCluster{
			began: time.Now(), brokers: []int32{1},
			groups: map[string]*fakeGroup{}, topics: map[string]*fakeTopic{}, troubles: map[string]trouble{},
		}
		test(t, &scene{fakeCluster: c, t: t, source: c.source(), reader: otelkafkatest.NewReader()})
	})
}

// addTopic makes a partition for each leader. Their records are an hour old, and are kept for a day.
func (s *scene) addTopic(name string, leaders ...int32) *fakeTopic {
	t := &fakeTopic{config: TopicConfig{RetentionTime: 24 * time.Hour}, logs: each(leaders, newLog)}
	s.change(func() { s.topics[name] = t })
	return t
}

func newLog(leader int32) *fakeLog {
	l := &fakeLog{leader: leader}
	l.write(end, time.Hour)
	return l
}

// addGroup makes a classic group at broker 1, with no members.
func (s *scene) addGroup(id string, commits ...TopicCommits) *fakeGroup {
	g := &fakeGroup{protocol: semconv.ProtocolClassic, state: semconv.StateEmpty, coordinator: 1, commits: commits}
	s.change(func() { s.groups[id] = g })
	return g
}

func (g *fakeGroup) join(members int, reads ...string) *fakeGroup {
	g.state, g.members, g.reads = semconv.StateStable, members, reads
	return g
}

func (g *fakeGroup) leave() { g.state, g.members, g.reads = semconv.StateEmpty, 0, nil }

func (g *fakeGroup) commit(commits ...TopicCommits) { g.commits = commits }

// on has an offset for each partition of a topic, from 0 on.
func on(topic string, offsets ...int64) TopicCommits {
	all := TopicCommits{Topic: topic}
	for i, offset := range offsets {
		all.Partitions = append(all.Partitions, Commit{Partition: int32(i), Offset: offset})
	}
	return all
}

// addApp makes the smallest cluster with a lag: the group app is 40 behind on orders/0.
func (s *scene) addApp() (app *fakeGroup, orders *fakeTopic) {
	return s.addGroup("app", on("orders", 60)), s.addTopic("orders", 1)
}

// upset troubles a function such as "List", or that of one broker, such as "List 2".
func (s *scene) upset(task string, trouble trouble) { s.change(func() { s.troubles[task] = trouble }) }

func (s *scene) mend() { s.change(func() { clear(s.troubles) }) }

func deniesTopic(right lookup.Right, name string) trouble {
	return fails(&lookup.Denial{Right: right, Topics: []string{name}, Err: errRefused})
}

// expectErrors lets this scene's watcher report the errors that contain all of parts.
func (s *scene) expectErrors(parts ...string) *testkit.Errors {
	return testkit.ExpectErrors(s.t, append(parts, s.t.Name())...)
}

func (s *scene) start(opts ...otelkafka.Option) {
	opts = append([]otelkafka.Option{s.reader.Option(), otelkafka.WithClientID(s.t.Name())}, opts...)
	watcher := testkit.Must(NewWatcher(s.source, opts...))(s.t)
	s.watcher = watcher
	s.t.Cleanup(func() {
		assert.NoError(s.t, watcher.Close())
		time.Sleep(time.Minute) // The clock stops with the test, and answers may still be on their way.
	})
}

// wait gives up in time, since the rounds would keep the clock going for ever.
func (s *scene) wait() error {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	return s.watcher.Wait(ctx)
}

// watch returns after the first round, which must succeed.
func (s *scene) watch(opts ...otelkafka.Option) {
	s.start(opts...)
	require.NoError(s.t, s.wait())
}

// until goes on to a time since the scene began, and lets the requests of that moment be answered.
func (s *scene) until(at time.Duration) {
	time.Sleep(time.Until(s.began.Add(at + 10*time.Microsecond)))
	synctest.Wait()
}

// rounds goes on to just after the nth round from now.
func (s *scene) rounds(n time.Duration) {
	s.until(time.Since(s.began).Truncate(interval) + n*interval)
}

// skip is rounds for a test that is not about the requests so far.
func (s *scene) skip(n time.Duration) {
	s.rounds(n)
	s.asked()
}

// series has a metric's values by their tags, as in "app orders/0", "app Stable" or "broker 1".
type series map[string]float64

// read rounds times to milliseconds, which hides the nanoseconds that requests take.
func (s *scene) read(metric string) series {
	all := series{}
	for _, p := range s.reader.Collect().Find(metric) {
		name := p.Tag(semconv.GroupIDKey) + " " + p.Tag(semconv.StateKey) + p.Tag(semconv.TopicKey)
		if partition := p.Tag(semconv.PartitionKey); partition != "" {
			name += "/" + partition
		}
		if broker := p.Tag(semconv.BrokerIDKey); broker != "" {
			name += "broker " + broker
		}
		name = strings.TrimSpace(name)
		require.NotContains(s.t, all, name)
		all[name] = math.Round(p.Value*1000) / 1000
	}
	return all
}

func (s *scene) lags() series { return s.read(semconv.GroupLag) }

func (s *scene) ages() series { return s.read(semconv.GroupOffsetsAge) }

func (s *scene) members() series { return s.read(semconv.GroupMembers) }

func (s *scene) unknown() series { return s.read(semconv.GroupUnknownPartitions) }
