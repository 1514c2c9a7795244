package scrape

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
)

// Page is the series of one scrape. The text of a large one is many times its size,
// so that is made only on its way to the compressor. The next scrape uses its memory again.
type Page struct {
	families   map[string]*Family
	labels     map[attribute.Distinct]*Labels
	labelNames map[attribute.Key]string
	scrapes    uint64
	text       []byte
}

func newPage() *Page {
	return &Page{families: map[string]*Family{}, labels: map[attribute.Distinct]*Labels{}, labelNames: map[attribute.Key]string{}}
}

// Family is the series of one gauge. They are written in the order in which they were added.
type Family struct {
	help   string
	floats bool // its values are the bits of a float64

	runs       []run
	values     []int64
	partitions []int32 // of each value, or noPartition
}

const noPartition = -1

// run is series in a row that differ only in their partition.
type run struct {
	labels *Labels
	owner  *instrument.Member
	end    int // among the values
}

// TargetInfo returns what adds the series in which Prometheus has a resource's attributes.
func TargetInfo(attributes []attribute.KeyValue) func(*Page) {
	return func(p *Page) {
		p.Family(otlptranslator.TargetInfoMetricName, "Target metadata").Add(p.Labels(attributes...), 1)
	}
}

// Family returns the gauge of that name. One without series is not written.
func (p *Page) Family(name, help string) *Family {
	if p.families[name] == nil {
		p.families[name] = &Family{help: help}
	}
	return p.families[name]
}

// Add adds a series.
func (f *Family) Add(labels *Labels, value int64) { f.add(labels, nil, noPartition, value) }

// AddPartition adds a series that also has the label partition.
func (f *Family) AddPartition(labels *Labels, partition int32, value int64) {
	f.add(labels, nil, partition, value)
}

func (f *Family) addFloat(labels *Labels, value float64) {
	f.floats = true
	f.Add(labels, int64(math.Float64bits(value)))
}

func (f *Family) add(labels *Labels, owner *instrument.Member, partition int32, value int64) {
	if n := len(f.runs); n == 0 || f.runs[n-1].labels != labels || f.runs[n-1].owner != owner {
		f.runs = append(f.runs, run{labels: labels, owner: owner})
	}
	f.values, f.partitions = append(f.values, value), append(f.partitions, partition)
	f.runs[len(f.runs)-1].end = len(f.values)
}

// reset empties the page, and forgets what the last scrape has had no use for.
func (p *Page) reset() {
	maps.DeleteFunc(p.families, func(_ string, f *Family) bool { return len(f.runs) == 0 })
	maps.DeleteFunc(p.labels, func(_ attribute.Distinct, l *Labels) bool { return l.scrape != p.scrapes })
	for _, f := range p.families {
		f.runs, f.values, f.partitions = f.runs[:0], f.values[:0], f.partitions[:0]
	}
	p.scrapes++
}

var helpEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`)

func (p *Page) write(to io.Writer) error {
	const chunk = 32 << 10
	text := p.text[:0]
	var head []byte
	for _, name := range slices.Sorted(maps.Keys(p.families)) {
		f, next := p.families[name], 0
		if len(f.runs) > 0 {
			text = fmt.Appendf(text, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, helpEscapes.Replace(f.help))
		}
		for _, r := range f.runs {
			for head = p.appendHead(head[:0], name, r); next < r.end; next++ {
				text = appendLabelsEnd(append(text, head...), f.partitions[next], r.labels)
				text = append(f.appendValue(text, f.values[next]), '\n')
			}
			if len(text) < chunk {
				continue
			}
			if _, err := to.Write(text); err != nil {
				return err
			}
			text = text[:0]
		}
		clear(f.runs) // Some of their labels are for this page alone.
	}
	p.text = text
	_, err := to.Write(text)
	return err
}

// appendHead adds what the lines of a run have before their partition.
func (p *Page) appendHead(text []byte, name string, r run) []byte {
	text = append(append(append(text, name...), '{'), r.labels.text[:r.labels.split]...)
	if r.owner != nil {
		for _, tag := range r.owner.Tags() {
			text = appendLabel(text, p.labelName(tag.Key), tag.Value.AsString())
		}
	}
	return text
}

// appendLabelsEnd adds the rest of a line, up to its value.
func appendLabelsEnd(text []byte, partition int32, labels *Labels) []byte {
	if partition != noPartition {
		text = append(strconv.AppendInt(append(text, `partition="`...), int64(partition), 10), `",`...)
	}
	text = append(text, labels.text[labels.split:]...)
	if last := len(text) - 1; text[last] == '{' {
		text = text[:last]
	} else {
		text[last] = '}' // in place of the comma
	}
	return append(text, ' ')
}

func (f *Family) appendValue(text []byte, value int64) []byte {
	if f.floats {
		number := math.Float64frombits(uint64(value))
		if value = int64(number); float64(value) != number {
			return strconv.AppendFloat(text, number, 'g', -1, 64)
		}
	}
	return strconv.AppendInt(text, value, 10)
}
