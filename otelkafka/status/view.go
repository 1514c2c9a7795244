package status

import (
	"net/url"
	"strings"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// view is what a request asks to see, by its query. Links use nothing but the query, so they work under any path.
type view struct {
	Search string

	// Group counts if OneGroup is set, since a group's name may be empty.
	Group    string
	OneGroup bool

	json bool
}

func viewOf(query url.Values) view {
	return view{Search: query.Get("q"), Group: query.Get("group"), OneGroup: query.Has("group"), json: query.Get("format") == "json"}
}

// finds reports whether each word of the search is in one of some names, as they are shown.
func (v view) finds(names ...string) bool {
	text := strings.ToLower(words.Printable(strings.Join(names, " ")))
	for word := range strings.FieldsSeq(strings.ToLower(v.Search)) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

// narrow leaves out the rows that the search does not find.
func (v view) narrow(r *overview.Reading) {
	if strings.TrimSpace(v.Search) == "" {
		return
	}
	r.Threads = found(v, r.Threads, func(t *overview.Thread) []string { return append(namesOf(t.Client), t.ThreadIDs...) })
	r.Partitions = found(v, r.Partitions, func(p *overview.Partition) []string { return append(namesOf(p.Client), p.Name()) })
	r.Outputs = found(v, r.Outputs, func(o *overview.Output) []string { return namesOf(o.Client) })
	r.Controllers = found(v, r.Controllers, func(c *overview.Controller) []string { return append(namesOf(c.Client), c.ThreadID) })
	r.Groups = found(v, r.Groups, func(g *overview.Group) []string {
		names := []string{g.Group, g.Attributes}
		if g.Problem != nil {
			names = append(names, string(*g.Problem))
		}
		for _, t := range g.Topics {
			names = append(names, t.Topic)
		}
		return names
	})
}

func namesOf(c overview.Client) []string { return []string{c.ID, c.Group, c.Attributes} }

func found[Row any](v view, rows []*Row, names func(*Row) []string) []*Row {
	return overview.Keep(rows, func(row *Row) bool { return v.finds(names(row)...) })
}
