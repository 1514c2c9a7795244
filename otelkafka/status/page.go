package status

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// These keep the page small however many partitions there are. The JSON has all.
const (
	shownRows       = 100
	shownOfOneGroup = 1000
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// policy lets the page use its own style and script, fetch itself again, and nothing else.
var policy = sync.OnceValue(func() string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'self'",
		hash(pageCSS), hash(pageJS))
})

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"printable":      words.Printable,
		"name":           words.Name,
		"join":           func(names []string) string { return words.Printable(strings.Join(names, ", ")) },
		"percent":        percent,
		"latency":        latency,
		"clock":          func(t time.Time) string { return t.Format("2006-01-02 15:04:05 MST") },
		"lasted":         func(p overview.Problem) string { return words.Time(p.Ended.Sub(p.Since)) },
		"beforeSkipping": func() string { return advice.BeforeSkipping },
	}).Parse(pageHTML))
})

// page is what page.html shows.
type page struct {
	*overview.Reading
	View   view
	Style  template.CSS
	Script template.JS

	Verdict, Level string
	Age            string // of the values, if they are old
	Overdue        bool   // all rows are
	Errors         []report.Entry

	ThreadRows     shown[overview.Thread]
	PartitionRows  shown[overview.Partition]
	OutputRows     shown[overview.Output]
	GroupRows      shown[overview.Group]
	ControllerRows shown[overview.Controller]

	// Topics and Members have the topics and the partitions of a group that is shown alone.
	Topics  []shownTopics
	Members []shown[overview.GroupPartition]
}

// shown is the first rows of a table.
type shown[Row any] struct {
	Rows   []shownRow[Row]
	Hidden int
}

type shownRow[Row any] struct {
	V     *Row
	Trend string
	Age   overview.Value // known if its client's values are old
}

func show[Row any](rows []*Row, t trends, follow trended[Row], age func(*Row) overview.Value) (s shown[Row]) {
	s.Hidden = max(len(rows)-shownRows, 0)
	for _, v := range rows[:len(rows)-s.Hidden] {
		s.Rows = append(s.Rows, shownRow[Row]{v, draw(t, follow, v), age(v)})
	}
	return s
}

// shownTopics is as shown, but each row has the trends of its rates too.
type shownTopics struct {
	Rows   []shownTopic
	Hidden int
}

type shownTopic struct {
	shownRow[overview.GroupTopic]
	InputTrend, CommitTrend string
}

func showTopics(g *overview.Group, t trends, age overview.Value) shownTopics {
	lag, input, commits := topicTrends(g)
	rows := show(g.Topics, t, lag, func(*overview.GroupTopic) overview.Value { return age })
	s := shownTopics{Hidden: rows.Hidden}
	for _, r := range rows.Rows {
		s.Rows = append(s.Rows, shownTopic{r, draw(t, input, r.V), draw(t, commits, r.V)})
	}
	return s
}

func showPartitions(g *overview.Group, age overview.Value) (s shown[overview.GroupPartition]) {
	s.Hidden = max(len(g.Partitions)-shownOfOneGroup, 0)
	for _, v := range g.Partitions[:len(g.Partitions)-s.Hidden] {
		s.Rows = append(s.Rows, shownRow[overview.GroupPartition]{V: v, Age: age})
	}
	return s
}

// fresh is the age of a row that rests on no look-up.
func fresh[Row any](*Row) overview.Value { return overview.Value{} }

func servePage(w http.ResponseWriter, v view, r *overview.Reading, t trends, overdue bool) {
	p := page{
		Reading: r, View: v, Style: template.CSS(pageCSS), Script: template.JS(pageJS), Overdue: overdue, Errors: latestErrors(),
		ThreadRows:    show(r.Threads, t, threadTrend, func(t *overview.Thread) overview.Value { return r.Ages[t.Client] }),
		PartitionRows: show(r.Partitions, t, partitionTrend, func(p *overview.Partition) overview.Value { return r.Ages[p.Client] }),
		GroupRows:     show(r.NewsFirst(), t, groupTrend, func(g *overview.Group) overview.Value { return r.Ages[g.Watcher()] }),
		OutputRows:    show(r.Outputs, t, outputTrend, fresh), ControllerRows: show(r.Controllers, t, controllerTrend, fresh),
	}
	for _, g := range p.GroupRows.Rows {
		if len(g.V.Partitions) > 0 {
			p.Topics = append(p.Topics, showTopics(g.V, t, g.Age))
			p.Members = append(p.Members, showPartitions(g.V, g.Age))
		}
	}
	if r.Old != nil {
		p.Age = words.Time(time.Duration(r.Old.Seconds) * time.Second)
	}
	p.Verdict, p.Level = headline(r, v)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy())
	_ = pageTemplate().Execute(w, p) // It fails only if the client has gone.
}

// headline is green only for values of the present.
func headline(r *overview.Reading, v view) (text, level string) {
	switch {
	case slices.ContainsFunc(r.Problems, func(p overview.Problem) bool { return p.Critical }):
		return "Needs attention now", "critical"
	case len(r.Problems) > 0:
		return "Worth a look", "warning"
	case r.Unanswered:
		return "No answer from the cluster yet", "unknown"
	case r.Old != nil:
		return "Cannot tell now", "unknown"
	case v.OneGroup && len(r.Groups)+len(r.Threads) == 0:
		return "No such group is known here", "unknown"
	case !r.Judged && len(r.Threads)+len(r.Outputs)+len(r.Groups)+len(r.Coordinators)+len(r.Controllers) == 0:
		return "Nothing reports to this page yet", "empty"
	default:
		return "Nothing is wrong", "fine"
	}
}

func percent(ratio overview.Value) string {
	if !ratio.Known {
		return overview.Absent
	}
	return fmt.Sprintf("%.0f%%", 100*ratio.N)
}

// latency is for a time that is usually far below a second.
func latency(seconds overview.Value) string {
	switch {
	case !seconds.Known || seconds.N == 0 || seconds.N >= 10:
		return seconds.Duration()
	case seconds.N < 0.01:
		return fmt.Sprintf("%.2fms", 1000*seconds.N)
	default:
		return fmt.Sprintf("%.0fms", 1000*seconds.N)
	}
}
