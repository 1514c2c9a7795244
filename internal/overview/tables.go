package overview

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// key is what a row is of. Each kind of row fills the fields that it needs.
type key struct {
	Client
	name, partition string
}

// table keeps rows in the order in which they came.
type table[Row any] struct {
	rows  []*Row
	byKey map[key]*Row
}

func (t *table[Row]) row(k key, create func() *Row) *Row {
	row := t.byKey[k]
	if row == nil {
		if row = create(); t.byKey == nil {
			t.byKey = map[key]*Row{}
		}
		t.byKey[k], t.rows = row, append(t.rows, row)
	}
	return row
}

// sorted returns the rows, and never nil, which JSON would give as null.
func (t *table[Row]) sorted(compare func(a, b *Row) int) []*Row {
	return append([]*Row{}, slices.SortedFunc(slices.Values(t.rows), compare)...)
}

// tables gathers the points of one collection.
type tables struct {
	threads      table[Thread]
	partitions   table[Partition]
	outputs      table[Output]
	groups       table[Group]
	groupTopics  table[GroupTopic]
	coordinators table[Coordinator]
	controllers  table[Controller]
	groupsAge    Value
	cut          cut
}

func (ts *tables) thread(t *tags) *Thread {
	row := ts.threads.row(key{Client: t.Client}, func() *Thread { return &Thread{Client: t.Client, ThreadIDs: []string{}} })
	if t.thread != "" && !slices.Contains(row.ThreadIDs, t.thread) {
		row.ThreadIDs = append(row.ThreadIDs, t.thread)
	}
	return row
}

// openThread is for a gauge, which shows that the thread has not been closed.
func (ts *tables) openThread(t *tags) *Thread {
	row := ts.thread(t)
	row.open = true
	return row
}

func (ts *tables) partition(t *tags) *Partition {
	return ts.partitions.row(key{t.Client, t.topic, t.partition}, func() *Partition {
		number, err := strconv.Atoi(t.partition)
		row := &Partition{Client: t.Client, Topic: t.topic, Number: Value{float64(number), err == nil}}
		thread := ts.openThread(t)
		thread.partitions = append(thread.partitions, row)
		return row
	})
}

func (ts *tables) output(t *tags) *Output {
	return ts.outputs.row(key{Client: t.Client}, func() *Output { return &Output{Client: t.Client} })
}

func (ts *tables) group(t *tags) *Group {
	row := ts.groups.row(key{Client: t.Client}, func() *Group {
		return &Group{Group: t.Group, ID: t.Group, Attributes: t.Attributes, Topics: []*GroupTopic{}, watcher: t.Client}
	})
	row.Protocol = cmp.Or(row.Protocol, t.protocol)
	return row
}

func (ts *tables) groupTopic(t *tags) *GroupTopic {
	return ts.groupTopics.row(key{Client: t.Client, name: t.topic}, func() *GroupTopic {
		row := &GroupTopic{Topic: t.topic, group: ts.group(t)}
		row.group.Topics = append(row.group.Topics, row)
		return row
	})
}

func (ts *tables) coordinator(t *tags) *Coordinator {
	return ts.coordinators.row(key{Client: t.Client}, func() *Coordinator { return &Coordinator{t.Client, map[string]float64{}} })
}

func (ts *tables) controller(t *tags) *Controller {
	return ts.controllers.row(key{Client: t.Client, name: t.thread}, func() *Controller { return &Controller{Client: t.Client, ThreadID: t.thread} })
}

// reading gives each row the values that come from its parts, and sorts the rows.
func (ts *tables) reading(step time.Duration) *Reading {
	ts.threads.rows = slices.DeleteFunc(ts.threads.rows, func(t *Thread) bool { return !t.open })
	ts.outputs.rows = slices.DeleteFunc(ts.outputs.rows, func(o *Output) bool { return !o.Pending.Known })
	for _, t := range ts.threads.rows {
		t.sumPartitions()
		t.mendSums(ts.cut)
	}
	for _, o := range ts.outputs.rows {
		o.mendSums(ts.cut)
	}
	for _, g := range ts.groups.rows {
		g.sumTopics()
	}
	return &Reading{
		Threads:      ts.threads.sorted(func(a, b *Thread) int { return a.compare(b.Client) }),
		Partitions:   ts.partitions.sorted(func(a, b *Partition) int { return a.compare(b, step) }),
		Outputs:      ts.outputs.sorted(func(a, b *Output) int { return a.compare(b.Client) }),
		Groups:       ts.groups.sorted(compareGroups),
		Coordinators: ts.coordinators.sorted(func(a, b *Coordinator) int { return a.compare(b.Client) }),
		Controllers: ts.controllers.sorted(func(a, b *Controller) int {
			return cmp.Or(cmp.Compare(a.ThreadID, b.ThreadID), a.compare(b.Client))
		}),
		GroupsAge: ts.groupsAge, folded: len(ts.cut) > 0, groupSumsCut: ts.cut.has(semconv.GroupLagSum) || ts.cut.has(semconv.GroupUnknownPartitions),
	}
}
