package otelkafkatest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
)

// Point is one series at one collection.
type Point struct {
	Scope string
	Name  string
	Unit  string
	Tags  attribute.Set
	Value float64 // of a histogram, the sum
	Count uint64  // of a histogram's samples
}

// Tag returns the value of a tag as text, or "" if p lacks it.
func (p Point) Tag(key attribute.Key) string {
	value, ok := p.Tags.Value(key)
	if !ok {
		return ""
	}
	return fmt.Sprint(value.AsInterface())
}

// String formats p as name{key=value,...} value.
func (p Point) String() string {
	text := fmt.Sprintf("%s %v", p.series(), p.Value)
	if p.Count > 0 {
		text += fmt.Sprintf(" (count %d)", p.Count)
	}
	return text
}

func (p Point) series() string {
	return p.Name + "{" + p.Tags.Encoded(attribute.DefaultEncoder()) + "}"
}

// Points is the result of a collection, or a part of it.
type Points []Point

// Find returns the points of the metric name that have all of tags.
func (ps Points) Find(name string, tags ...attribute.KeyValue) Points {
	return ps.filter(func(p Point) bool { return p.Name == name }).With(tags...)
}

// With returns the points that have all of tags.
func (ps Points) With(tags ...attribute.KeyValue) Points {
	return ps.filter(func(p Point) bool {
		return !slices.ContainsFunc(tags, func(want attribute.KeyValue) bool {
			got, ok := p.Tags.Value(want.Key)
			return !ok || got != want.Value
		})
	})
}

// Without returns the points that lack the tag key. It tells the client's
// records-lag-max from those of its partitions.
func (ps Points) Without(key attribute.Key) Points {
	return ps.filter(func(p Point) bool { return !p.Tags.HasValue(key) })
}

func (ps Points) filter(keep func(Point) bool) Points {
	var kept Points
	for _, p := range ps {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// Values returns the value of each point, and nil if there is none. Comparing
// it with a literal checks both the values and how many series there are.
func (ps Points) Values() []float64 {
	var values []float64
	for _, p := range ps {
		values = append(values, p.Value)
	}
	return values
}

// Sorted returns a copy ordered by name, then by tags as text.
func (ps Points) Sorted() Points {
	type keyed struct {
		tags  string
		point Point
	}
	order := make([]keyed, len(ps))
	for i, p := range ps {
		order[i] = keyed{p.Tags.Encoded(attribute.DefaultEncoder()), p}
	}
	slices.SortFunc(order, func(a, b keyed) int {
		return cmp.Or(strings.Compare(a.point.Name, b.point.Name), strings.Compare(a.tags, b.tags))
	})
	sorted := slices.Clone(ps)
	for i, k := range order {
		sorted[i] = k.point
	}
	return sorted
}

// String formats the points one to a line.
func (ps Points) String() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}
