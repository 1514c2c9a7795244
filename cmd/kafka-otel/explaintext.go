package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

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
	case e.Behind:
		out.WriteString("\nIt works through a backlog. That is no problem yet.\n")
	default:
		out.WriteString("\nNothing is wrong.\n")
	}
	if pace := e.pace(); len(pace) > 0 {
		fmt.Fprintf(&out, "\n%s\n", strings.Join(pace, "\n"))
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

// pace has a line for each thing that watching has shown.
func (e *explanation) pace() (lines []string) {
	watched := time.Duration(e.Watched) * time.Second
	if watched > 0 && e.FirstLag.Known && e.Lag.Known {
		lines = append(lines, fmt.Sprintf("Lag: %s from %s to %s in %s", strings.TrimLeft(e.lags.String(), " "), e.FirstLag.Format(0), e.Lag.Format(0), words.Time(watched)))
	}
	if e.InputRate.Known {
		lines = append(lines, "Input: "+e.InputRate.Rate()+" records a second")
	}
	if e.CommitRate.Known {
		lines = append(lines, "Committed: "+e.CommitRate.Rate()+" records a second")
	}
	if e.Needed.Known {
		lines = append(lines, "Consumers needed: "+e.Needed.Format(0))
	}
	switch {
	case e.lacksForecast() && e.WithoutCommit > 0:
		lines = append(lines, "Outlook: not known; it has yet to commit on partitions that hold "+words.Count(e.WithoutCommit, "record")+", so ask again once it has")
	case e.lacksForecast():
		longer := 2 * (int(watched/time.Minute) + 1)
		lines = append(lines, fmt.Sprintf("Outlook: not known after %s; watch for longer, as with -for %dm, or open the page of a running watcher", words.Time(watched), longer))
	case e.Outlook != nil && !slices.ContainsFunc(e.Problems, func(p overview.Problem) bool { return p.Problem.AboutPace() }): // Such a problem has said it.
		lines = append(lines, "Outlook: "+*e.Outlook)
	}
	return lines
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
