package overview

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// Group is a group as a watcher sees it from outside.
type Group struct {
	Group      string  `json:"group"`
	Attributes string  `json:"attributes,omitempty"`
	Protocol   string  `json:"protocol"`
	State      *string `json:"state"`
	Members    Value   `json:"members"`
	GroupBacklog
	Rates
	Pace

	// Level is its status-level, and Problem the first of its problems at that level.
	Level   verdict.Level `json:"level"`
	Problem *verdict.Kind `json:"problem"`

	// Worst is the partition of that problem, or else the one with the most lag. It is nil without either.
	Worst *Place `json:"worst_partition"`

	Topics []*GroupTopic `json:"topics"`

	// Partitions is nil unless this group alone was asked for.
	Partitions []*GroupPartition `json:"partitions,omitzero"`

	// WithoutCommit is how many records the partitions hold on which it has no commit.
	WithoutCommit int64 `json:"-"`

	// RestsFromStart says that a commit has not moved since the watcher first saw it.
	RestsFromStart bool `json:"-"`

	// ID is its name as the brokers have it, which Group is too unless that is no UTF-8.
	ID string `json:"-"`

	// OtherTool is that of its [verdict.Group].
	OtherTool bool `json:"-"`

	watcher Client
	name    verdict.Name
	hub     *instrument.Hub // nil until a verdict has had the group

	mostLag    float64
	ran        bool      // the watcher has seen it have a member, or commit
	troubledAt time.Time // when its problem began, or it lost its last member
}

// Place is a partition.
type Place struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// Name gives p as printable text, such as "orders/3".
func (p Place) Name() string { return words.Name(p.Topic) + "/" + strconv.Itoa(int(p.Partition)) }

// noteLag takes that of one partition. Of equal ones the lowest counts, since a collection has no order.
func (g *Group) noteLag(topic, partition string, lag float64) {
	if lag == 0 || lag < g.mostLag {
		return
	}
	number, err := strconv.ParseInt(partition, 10, 32)
	if at := (Place{topic, int32(number)}); err == nil && (lag > g.mostLag || cmp.Or(cmp.Compare(topic, g.Worst.Topic), cmp.Compare(at.Partition, g.Worst.Partition)) < 0) {
		g.Worst, g.mostLag = new(at), lag
	}
}

// newsLife is for how long a group's trouble is news.
const newsLife = time.Hour

// NewsFirst returns the groups in the order for a page that cannot show all: those that have had trouble for
// under an hour, then the others that have a problem, and then the rest as they were. Of the first, those that
// were seen to run lead, since an idle group's trouble may be new only to the watcher.
func (r *Reading) NewsFirst() []*Group {
	news := func(g *Group) bool { return !g.troubledAt.IsZero() && r.Time.Sub(g.troubledAt) < newsLife }
	groups := slices.Clone(r.Groups)
	slices.SortStableFunc(groups, func(a, b *Group) int {
		rank := cmp.Or(order(news(b))-order(news(a)), order(news(b) && b.ran)-order(news(a) && a.ran), cmp.Compare(b.Level, a.Level))
		if rank != 0 || !news(a) && a.Level == verdict.None {
			return rank
		}
		return cmp.Or(newestFirst(a.troubledAt, b.troubledAt), cmp.Compare(a.Group, b.Group), a.watcher.compare(b.watcher))
	})
	return groups
}

// GroupTopic is a topic that a group reads.
type GroupTopic struct {
	Topic string `json:"topic"`
	GroupBacklog
	Rates

	group *Group
}

// GroupBacklog is of one topic, or of all of a group's.
type GroupBacklog struct {
	Backlog
	Unknowns int64 `json:"unknown_partitions"`
}

// Key tells g from the groups of that name on other clusters.
func (g *Group) Key() Client { return g.watcher }

// Watcher returns the client that sees g.
func (g *Group) Watcher() Client { return Client{ID: g.watcher.ID, Attributes: g.watcher.Attributes} }

// sumTopics gives g its own values, once its topics have theirs.
func (g *Group) sumTopics() {
	slices.SortFunc(g.Topics, func(a, b *GroupTopic) int { return cmp.Or(a.compare(&b.GroupBacklog), cmp.Compare(a.Topic, b.Topic)) })
	g.Rates = Rates{}
	if hasHiddenTopic := g.Unknowns > 0; !hasHiddenTopic { // Until now it counts only the partitions that have no topic's name.
		g.Rates = sumRates(g.Topics)
	}
	for _, t := range g.Topics {
		g.add(&t.Backlog)
		g.Unknowns += t.Unknowns
	}
	if slices.ContainsFunc(g.Topics, func(t *GroupTopic) bool { return t.undated() }) {
		g.forgetZeroAge()
	}
}

// compareGroups puts the worse first.
func compareGroups(a, b *Group) int {
	return cmp.Or(a.compare(&b.GroupBacklog), cmp.Compare(a.Group, b.Group), a.watcher.compare(b.watcher))
}

// LagText ends with + if some partitions' lag is not known.
func (b *GroupBacklog) LagText() string {
	if b.Lag.Known && b.Unknowns > 0 {
		return b.Lag.Format(0) + "+"
	}
	return b.Lag.Format(0)
}

func (b *GroupBacklog) compare(other *GroupBacklog) int {
	return cmp.Or(b.compareLoss(&other.Backlog), b.compareLag(&other.Backlog), cmp.Compare(other.Unknowns, b.Unknowns))
}
