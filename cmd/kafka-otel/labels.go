package main

import (
	"errors"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

var (
	labelName   = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
	secondLabel = regexp.MustCompile(`,\s*\w+\s*=`)
	underscores = regexp.MustCompile(`_+`)

	// takenLabels are those of kafka_exporter's metrics, and those that name a partition's owner.
	takenLabels = []string{"consumergroup", "topic", "partition", "id", "address", "member_id", "member_client_id", "member_host"}
)

// setLabel takes -label.
func (f *flags) setLabel(text string) error {
	name, value, found := strings.Cut(text, "=")
	switch {
	case strings.TrimSpace(text) == "": // An unset variable in a script adds nothing.
		return nil
	case !found:
		return errors.New("give NAME=VALUE, such as cluster=eu")
	case secondLabel.MatchString(value):
		return errors.New("give one NAME=VALUE, and repeat the flag for another")
	}
	return f.addLabel(name, value)
}

// setLabelList takes --kafka.labels. A sloppy entry gives what it gave in kafka_exporter, so that no series changes.
func (f *flags) setLabelList(list string) error {
	for entry := range strings.SplitSeq(list, ",") {
		name, rest, found := strings.Cut(entry, "=")
		if !found {
			if strings.TrimSpace(entry) != "" {
				log.Printf("warning: --kafka.labels: %q is ignored, since it is not NAME=VALUE", entry)
			}
			continue
		}
		value, _, cut := strings.Cut(rest, "=")
		if cut {
			log.Printf("warning: --kafka.labels: the value of %q ends at its second =; -label would keep all of it", name)
		}
		if err := f.addLabel(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (f *flags) addLabel(name, value string) error {
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	label := attribute.String(name, value)
	// On their way to Prometheus, OpenTelemetry's names lose their repeated underscores.
	isSame := func(other string) bool {
		return underscores.ReplaceAllString(other, "_") == underscores.ReplaceAllString(name, "_")
	}
	earlier := slices.IndexFunc(f.labels, func(kv attribute.KeyValue) bool { return isSame(string(kv.Key)) })
	_, shadows := config.New([]otelkafka.Option{otelkafka.WithAttributes(label)})
	switch {
	case !labelName.MatchString(name):
		return fmt.Errorf("%q is no name for a label: use letters, digits and _, and do not begin with a digit", name)
	case strings.HasPrefix(name, "__"):
		return fmt.Errorf("%q begins with __, which Prometheus keeps for itself", name)
	case shadows != nil || slices.ContainsFunc(takenLabels, isSame):
		return fmt.Errorf("the metrics have a label %q of their own: choose another name", name)
	case value == "": // To Prometheus that is no label.
	case earlier < 0:
		f.labels = append(f.labels, label)
	case f.labels[earlier].Value.AsString() != value:
		return fmt.Errorf("the label %q is given twice, with different values", name)
	}
	return nil
}
