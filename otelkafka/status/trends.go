package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/trend"
)

const (
	// trendStep is the least time between two points of a trend, a little under the page's refresh.
	trendStep = 1500 * time.Millisecond

	// trendGap is the most. Older points would be drawn as if they were recent.
	trendGap = time.Minute
)

// trends has one line for each row that the page shows.
type trends struct {
	at    time.Time
	lines map[row]trend.Line
}

// row is a row of the page, from one reading to the next.
type row struct {
	table  string
	client overview.Client
	name   string
}

// trended returns the row of v, which is one of a reading's, and the value that its trend follows.
type trended[Row any] func(v *Row) (row, overview.Value)

func workLeft(lag, uncommitted overview.Value) overview.Value {
	return overview.Value{N: lag.N + uncommitted.N, Known: lag.Known}
}

func threadTrend(t *overview.Thread) (row, overview.Value) {
	return row{"threads", t.Client, ""}, workLeft(t.Lag, t.Uncommitted)
}

func partitionTrend(p *overview.Partition) (row, overview.Value) {
	return row{"partitions", p.Client, p.Name()}, workLeft(p.Lag, p.Uncommitted)
}

func outputTrend(o *overview.Output) (row, overview.Value) {
	return row{"output", o.Client, ""}, o.Pending
}

func groupTrend(g *overview.Group) (row, overview.Value) { return row{"groups", g.Key(), ""}, g.Lag }

// topicTrends are the three that each of g's topics has.
func topicTrends(g *overview.Group) (lag, input, commits trended[overview.GroupTopic]) {
	return func(t *overview.GroupTopic) (row, overview.Value) { return row{"topic lag", g.Key(), t.Topic}, t.Lag },
		func(t *overview.GroupTopic) (row, overview.Value) {
			return row{"topic input", g.Key(), t.Topic}, t.InputRate
		},
		func(t *overview.GroupTopic) (row, overview.Value) {
			return row{"topic commits", g.Key(), t.Topic}, t.CommitRate
		}
}

func controllerTrend(c *overview.Controller) (row, overview.Value) {
	return row{"controllers", c.Client, c.ThreadID}, c.Idle
}

// extend returns the trends with r's values added. It leaves t as it is, since a request may be drawing it.
func (t trends) extend(r *overview.Reading) trends {
	switch since := r.Time.Sub(t.at); {
	case since < trendStep:
		return t
	case since > trendGap:
		t.lines = nil
	}
	next := trends{r.Time, map[row]trend.Line{}}
	addPoints(next, t, r.Threads, threadTrend)
	addPoints(next, t, r.Partitions, partitionTrend)
	addPoints(next, t, r.Outputs, outputTrend)
	groups := r.NewsFirst()
	addPoints(next, t, groups, groupTrend)
	for _, g := range groups[:min(len(groups), shownRows)] {
		lag, input, commits := topicTrends(g)
		addPoints(next, t, g.Topics, lag)
		addPoints(next, t, g.Topics, input)
		addPoints(next, t, g.Topics, commits)
	}
	addPoints(next, t, r.Controllers, controllerTrend)
	return next
}

func addPoints[Row any](to, from trends, rows []*Row, follow trended[Row]) {
	for _, v := range rows[:min(len(rows), shownRows)] {
		key, value := follow(v)
		to.lines[key] = from.lines[key].Add(value.N, value.Known)
	}
}

// draw returns the picture of one trend of a row.
func draw[Row any](t trends, follow trended[Row], v *Row) string {
	key, _ := follow(v)
	return bars(t.lines[key])
}

// bars draws a line as an SVG path, for a box 60 wide and 16 high.
func bars(line trend.Line) string {
	var path strings.Builder
	for place, height := range line.Heights {
		fmt.Fprintf(&path, "M%d 16v-%.1f", 3+6*place, 1+15*height)
	}
	return path.String()
}
