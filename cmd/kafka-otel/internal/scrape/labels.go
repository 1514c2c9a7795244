package scrape

import (
	"slices"
	"strings"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/semconv"
)

// Labels are those of a series, or of all the partitions of a topic, as text.
type Labels struct {
	text  string // a comma follows each label
	split int    // where the partition's label goes

	scrape uint64 // the last that used them
}

// Labels returns tags as labels. A [Page] may have the same Labels many times.
func (p *Page) Labels(tags ...attribute.KeyValue) *Labels {
	return p.labelsOf(attribute.NewSet(tags...))
}

// labelsOf keeps the text for as long as each scrape has it.
func (p *Page) labelsOf(tags attribute.Set) *Labels {
	l := p.labels[tags.Equivalent()]
	if l == nil {
		l = p.newLabels(tags.ToSlice())
		p.labels[tags.Equivalent()] = l
	}
	l.scrape = p.scrapes
	return l
}

func (p *Page) newLabels(tags []attribute.KeyValue) *Labels {
	l, text, written := new(Labels), make([]byte, 0, 256), make([]string, 0, 8)
	for _, tag := range tags {
		// Only a resource can have keys such as a.b and a_b, and a label twice would fail the whole scrape.
		if name := p.labelName(tag.Key); name != "" && !slices.Contains(written, name) {
			text, written = appendLabel(text, name, tag.Value.AsString()), append(written, name)
		}
		if tag.Key < semconv.PartitionKey {
			l.split = len(text)
		}
	}
	l.text = string(text)
	return l
}

// labelName is empty for a key that cannot be made one.
func (p *Page) labelName(key attribute.Key) string {
	name, known := p.labelNames[key]
	if !known {
		name, _ = (&otlptranslator.LabelNamer{PreserveMultipleUnderscores: true}).Build(string(key))
		p.labelNames[key] = name
	}
	return name
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)

func appendLabel(text []byte, name, value string) []byte {
	text = append(append(text, name...), `="`...)
	return append(append(text, labelEscapes.Replace(strings.ToValidUTF8(value, "\uFFFD"))...), `",`...)
}
