package advice

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

var update = flag.Bool("update", false, "rewrite the next steps of docs/runbook.md")

func TestTheRunbookHasTheSameSteps(t *testing.T) {
	const path = "../../docs/runbook.md"
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	steps := map[string][]string{}
	for _, e := range table { // The runbook has the usual case first, and the table has it last.
		step := "**Next step" + strings.TrimSuffix(", "+e.condition, ", ") + ":** " + e.next + "\n\n"
		steps[e.alert] = append([]string{step}, steps[e.alert]...)
	}
	entries := strings.SplitAfter(strings.ReplaceAll(string(text), "\r\n", "\n")+"\n", "\n### ")
	for i, entry := range entries {
		alert, _, _ := strings.Cut(entry, "\n")
		if own, has := steps[alert]; has {
			old := regexp.MustCompile(`(?m)(^\*\*Next step.*\n\n)+`)
			require.Len(t, old.FindAllString(entry, -1), 1, "%s needs a paragraph that begins with **Next step", alert)
			entries[i] = old.ReplaceAllLiteralString(entry, strings.Join(own, ""))
			delete(steps, alert)
		}
	}
	assert.Empty(t, steps, "alerts that the runbook lacks")
	want := strings.TrimSuffix(strings.Join(entries, ""), "\n")
	for _, e := range table {
		assert.Contains(t, want, "### "+e.alert+"\n\nProblem `"+string(e.kind)+"`: ", "an entry begins with its problem")
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
		return
	}
	assert.Equal(t, want, strings.ReplaceAll(string(text), "\r\n", "\n"), "run: go generate ./internal/advice")
}

func TestEveryProblemHasOneSentence(t *testing.T) {
	source, err := os.ReadFile("../verdict/problem.go")
	require.NoError(t, err)
	kinds := regexp.MustCompile(`Kind = "(\w+)"`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, kinds)
	for _, kind := range kinds {
		next := Next(&verdict.Problem{Wait: verdict.Wait{Kind: verdict.Kind(kind[1])}})
		assert.Regexp(t, `^[A-Z].*\.$`, next, kind[1])
		assert.NotContains(t, next, ". ", kind[1])
	}
}

func TestSkip(t *testing.T) {
	skip := func(group string, change func(s *verdict.Subject, p *verdict.Problem)) string {
		s := &verdict.Subject{Name: verdict.Name{Group: group}}
		p := &verdict.Problem{Wait: verdict.Wait{Kind: verdict.HandlerStuck, Place: verdict.Place{Topic: "orders", Partition: 2, Offset: 41}}}
		change(s, p)
		return Skip(s, p, Cluster{Brokers: []string{"a:1", "[::1]:2"}, Config: "my client.properties"})
	}
	for group, want := range map[string]string{
		"billing": `--group billing`, "$(reboot) `x`; *": "--group '$(reboot) `x`; *'", "it's": `--group 'it'\''s'`,
		"--all-groups": `--group=--all-groups`, "a\n'b\x1b": `--group $'a\012\047b\033'`, "a\n": `--group $'a\012'`,
	} {
		assert.Equal(t, `kafka-consumer-groups.sh --bootstrap-server 'a:1,[::1]:2' --command-config 'my client.properties' `+want+
			` --topic orders:2 --reset-offsets --to-offset 42 --execute`, skip(group, func(*verdict.Subject, *verdict.Problem) {}))
	}
	for why, change := range map[string]func(s *verdict.Subject, p *verdict.Problem){
		"there is no group":        func(s *verdict.Subject, _ *verdict.Problem) { s.Group = "" },
		"it is a share group":      func(s *verdict.Subject, _ *verdict.Problem) { s.OtherTool = true },
		"the offset is not known":  func(_ *verdict.Subject, p *verdict.Problem) { p.Offset = -1 },
		"the commit has passed it": func(_ *verdict.Subject, p *verdict.Problem) { p.Spared = verdict.WouldLose },
		"no record is the cause":   func(_ *verdict.Subject, p *verdict.Problem) { p.Kind = verdict.CommitRefused },
	} {
		assert.Empty(t, skip("billing", change), why)
	}
}
