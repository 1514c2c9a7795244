package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// String gives the verdict and its advice first, and then the partitions.
func (e *explanation) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Group %s: %s\n", words.Name(e.ID), strings.Join(e.facts(), ", "))
	if e.Suspected != nil {
		writeProblem(&out, "SUSPECTED", e.Suspected)
	}
	for _, p := range e.Problems {
		writeProblem(&out, map[bool]string{false: "WARNING", true: "CRITICAL"}[p.Critical], &p)
	}
	switch {
	case len(e.Problems) > 0 || e.Suspected != nil:
	case len(e.Warnings) > 0:
		out.WriteString("\nNo problem was found, but some look-ups have failed.\n")
	case e.Members == overview.Of(0) && e.Lag.N > 0:
		out.WriteString("\nIt has no members, and records wait. That is no problem yet.\n")
	case e.Members == overview.Of(0) && e.WithoutCommit > 0:
		fmt.Fprintf(&out, "\nIt has no members, and has never committed on partitions that hold %s.\n", words.Count(e.WithoutCommit, "record"))
	default:
		out.WriteString("\nNothing is wrong.\n")
	}
	if len(e.Partitions) > 0 {
		columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(columns, "\nPARTITION\tCOMMIT\tEND\tLAG\tLAG TIME\tUNTIL LOSS\tOWNER")
		for _, p := range e.Partitions {
			fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", p.Name(), p.Commit.Format(0), p.End.Format(0), p.Lag.Format(0), p.LagTime.Duration(), p.LossText(), p.OwnerText())
		}
		_ = columns.Flush() // A Builder does not fail.
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// facts are those that are known.
func (e *explanation) facts() []string {
	facts := []string{e.Protocol}
	if e.State != nil {
		facts = append(facts, *e.State)
	}
	if e.Members.Known {
		facts = append(facts, words.Count(int64(e.Members.N), "member"))
	}
	if e.Lag.Known {
		facts = append(facts, "lag "+e.Lag.Format(0))
	}
	if e.Unknowns > 0 {
		facts = append(facts, words.Count(e.Unknowns, "partition")+" of unknown lag")
	}
	return facts
}

func writeProblem(out *strings.Builder, level string, p *overview.Problem) {
	fmt.Fprintf(out, "\n%s (%s): %s\n", level, p.Problem, p.Text)
	for _, row := range [][2]string{{"Where", p.Place()}, {"Latest error", p.Error}, {"Next step", p.Next}} {
		if row[1] != "" {
			fmt.Fprintf(out, "  %s: %s\n", row[0], row[1])
		}
	}
	if p.Skip != "" {
		fmt.Fprintf(out, "  %s\n    %s\n", advice.BeforeSkipping, p.Skip)
	}
}
