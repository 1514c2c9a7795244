package grouplag

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// fakeCluster is what the brokers know, and notes what they are asked.
type fakeCluster struct {
	began time.Time

	// mu guards the rest, which a test changes between rounds.
	mu       sync.Mutex
	brokers  []int32
	groups   map[string]*fakeGroup
	topics   map[string]*fakeTopic
	troubles map[string]trouble // by function, as in "List", or by function and broker, as in "List 2"
	requests []request

	hidesEmpty bool // it lists only the groups that have members
}

type fakeGroup struct {
	protocol    semconv.GroupProtocol
	state       semconv.GroupState
	coordinator int32
	members     int
	reads       []string
	commits     []TopicCommits
	assignments []Assignment
}

type fakeTopic struct {
	id     [16]byte
	config TopicConfig
	logs   []*fakeLog
}

type fakeLog struct {
	leader  int32
	start   int64
	entries []fakeEntry // by offset, from 0 on
}

type fakeEntry struct {
	at     time.Time
	marker bool // or an aborted record, which looks the same
}

// A read brings up to batchOffsets entries of entryBytes each.
const batchOffsets, entryBytes = 10, 100

func (l *fakeLog) write(n int, age time.Duration) {
	l.entries = append(l.entries, slices.Repeat([]fakeEntry{{at: time.Now().Add(-age)}}, n)...)
}

func (l *fakeLog) writeMarkers(n int) {
	l.entries = append(l.entries, slices.Repeat([]fakeEntry{{at: time.Now(), marker: true}}, n)...)
}

// trouble holds up an answer that is on its way. An error takes the answer's place.
type trouble func(ctx context.Context) error

func fails(err error) trouble { return func(context.Context) error { return err } }

func takes(d time.Duration) trouble {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func hangs(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

type request struct {
	at       time.Duration
	function string
	text     string
}

// anyBroker is where Metadata and Configs go.
const anyBroker = -1

func (c *fakeCluster) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// ask notes a request, and returns the answer as it was when the request came.
func ask[A any](ctx context.Context, c *fakeCluster, function string, broker int32, about []string, answer func() A) (A, error) {
	// Requests take a few nanoseconds, so that those that run side by side always end in the same order.
	task, latency := function, time.Nanosecond
	if broker != anyBroker {
		task, latency = fmt.Sprint(function, " ", broker), time.Duration(10+broker)
	} else if function == "Configs" {
		latency++
	}
	var result, none A
	var trouble trouble
	c.change(func() {
		text := strings.Join(append([]string{task}, slices.Sorted(slices.Values(about))...), " ")
		c.requests = append(c.requests, request{time.Since(c.began), function, text})
		if result, trouble = answer(), c.troubles[task]; trouble == nil {
			trouble = c.troubles[function]
		}
	})
	time.Sleep(latency)
	if trouble != nil {
		if err := trouble(ctx); err != nil {
			return none, err
		}
	}
	return result, nil
}

// asked returns the requests to some functions, or to all, as "5s Bounds 1 orders/0". It forgets every request so far.
func (c *fakeCluster) asked(functions ...string) (texts []string) {
	c.change(func() {
		slices.SortFunc(c.requests, func(a, b request) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.text, b.text)) })
		for _, r := range c.requests {
			if len(functions) == 0 || slices.Contains(functions, r.function) {
				texts = append(texts, fmt.Sprint(r.at.Round(time.Millisecond), " ", r.text))
			}
		}
		c.requests = nil
	})
	return texts
}

func each[From, To any](all []From, convert func(From) To) (converted []To) {
	for _, one := range all {
		converted = append(converted, convert(one))
	}
	return converted
}

func nameOf(tp TopicPartition) string { return fmt.Sprintf("%s/%d", tp.Topic, tp.Partition) }

func idOf(g Group) string { return g.ID }

func (c *fakeCluster) source() Source {
	return Source{
		Metadata: c.metadata, List: c.list, Commits: c.commits, Bounds: c.bounds,
		Describe: c.describe, Peek: c.peek, Search: c.search, Configs: c.configs,
	}
}

func (c *fakeCluster) metadata(ctx context.Context, topics []string) (Metadata, error) {
	return ask(ctx, c, "Metadata", anyBroker, topics, func() Metadata {
		return Metadata{Brokers: slices.Clone(c.brokers), Topics: each(topics, func(name string) Topic {
			t := c.topics[name]
			if t == nil {
				return Topic{Name: name, Missing: true}
			}
			leaders := map[int32]int32{}
			for number, l := range t.logs {
				leaders[int32(number)] = l.leader
			}
			return Topic{Name: name, ID: t.id, Leaders: leaders}
		})}
	})
}

func (c *fakeCluster) configs(ctx context.Context, topics []string) (map[string]TopicConfig, error) {
	return ask(ctx, c, "Configs", anyBroker, topics, func() map[string]TopicConfig {
		configs := map[string]TopicConfig{}
		for _, name := range topics {
			if t := c.topics[name]; t != nil {
				configs[name] = t.config
			}
		}
		return configs
	})
}

func (c *fakeCluster) list(ctx context.Context, broker int32) ([]Group, error) {
	return ask(ctx, c, "List", broker, nil, func() (listed []Group) {
		for _, id := range slices.Sorted(maps.Keys(c.groups)) {
			if g := c.groups[id]; g.coordinator == broker && (g.members > 0 || !c.hidesEmpty) {
				listed = append(listed, Group{id, g.protocol, g.state})
			}
		}
		return listed
	})
}

func (c *fakeCluster) describe(ctx context.Context, broker int32, groups []Group) ([]Description, error) {
	return ask(ctx, c, "Describe", broker, each(groups, idOf), func() (all []Description) {
		for _, asked := range groups {
			if g := c.groups[asked.ID]; g != nil {
				all = append(all, Description{Group: asked.ID, Members: g.members, State: g.state, Topics: g.reads, Assignments: g.assignments})
			}
		}
		return all
	})
}

func (c *fakeCluster) commits(ctx context.Context, broker int32, groups []Group) ([]Commits, error) {
	return ask(ctx, c, "Commits", broker, each(groups, idOf), func() (all []Commits) {
		for _, asked := range groups {
			if g := c.groups[asked.ID]; g == nil {
				all = append(all, Commits{Group: asked.ID})
			} else if g.coordinator == broker {
				all = append(all, Commits{asked.ID, g.commits})
			}
		}
		return all
	})
}

// led returns nil for a partition that the broker does not lead.
func (c *fakeCluster) led(broker int32, tp TopicPartition) *fakeLog {
	if t := c.topics[tp.Topic]; t != nil && int(tp.Partition) < len(t.logs) && t.logs[tp.Partition].leader == broker {
		return t.logs[tp.Partition]
	}
	return nil
}

func (c *fakeCluster) bounds(ctx context.Context, broker int32, partitions []TopicPartition) ([]Bounds, error) {
	return ask(ctx, c, "Bounds", broker, each(partitions, nameOf), func() (all []Bounds) {
		for _, tp := range partitions {
			if l := c.led(broker, tp); l != nil {
				all = append(all, Bounds{tp, l.start, int64(len(l.entries))})
			}
		}
		return all
	})
}

func (c *fakeCluster) peek(ctx context.Context, broker int32, reads []Read) ([]Peek, error) {
	about := each(reads, func(r Read) string { return fmt.Sprintf("%s@%d", nameOf(r.TopicPartition), r.Offset) })
	return ask(ctx, c, "Peek", broker, about, func() []Peek {
		return each(reads, func(r Read) Peek {
			p := Peek{TopicPartition: r.TopicPartition, Next: r.Offset}
			for l := c.led(broker, r.TopicPartition); l != nil && p.Next < int64(len(l.entries)) && p.Offsets < batchOffsets; {
				if entry := l.entries[p.Next]; !entry.marker {
					p.Records = append(p.Records, Record{p.Next, entry.at})
				}
				p.Next, p.Offsets, p.Bytes = p.Next+1, p.Offsets+1, p.Bytes+entryBytes
			}
			return p
		})
	})
}

func (c *fakeCluster) search(ctx context.Context, broker int32, searches []Search) ([]Found, error) {
	about := each(searches, func(s Search) string { return nameOf(s.TopicPartition) })
	return ask(ctx, c, "Search", broker, about, func() []Found {
		return each(searches, func(s Search) Found {
			l := c.led(broker, s.TopicPartition)
			for offset := l.start; offset < int64(len(l.entries)); offset++ {
				if at := l.entries[offset].at; !at.Before(s.At) {
					return Found{s.TopicPartition, Record{offset, at}}
				}
			}
			return Found{s.TopicPartition, Record{Offset: -1}}
		})
	})
}
