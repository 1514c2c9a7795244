package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/term"

	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/trend"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// explanation is what explain shows. The JSON names are documented, so scripts rely on them.
type explanation struct {
	Time time.Time `json:"time"`
	*overview.Group
	Problems []overview.Problem `json:"problems"`

	// Suspected is a stall that explain has not watched for long enough to be sure of, or nil.
	Suspected *overview.Problem `json:"suspected"`

	Warnings []string `json:"warnings"`

	// Watched is for how many whole seconds explain has watched, and FirstLag the lag when it began.
	Watched  float64        `json:"watched_seconds"`
	FirstLag overview.Value `json:"first_lag"`
	lags     trend.Line
}

// lacksForecast reports whether watching on may tell more of a backlog.
func (e *explanation) lacksForecast() bool { return e.Behind && e.Outlook == nil }

// explain tells of one group. It judges as watch does, from what a few seconds can show.
func explain(ctx context.Context, client *kgo.Client, f *flags) error {
	l, err := startLooking(ctx, client, f, grouplag.IncludeGroups(regexp.QuoteMeta(f.group)))
	if err != nil {
		return err
	}
	defer l.watcher.Close()
	progress := io.Discard
	if term.IsTerminal(int(os.Stderr.Fd())) {
		progress = os.Stderr
	}
	seeds, _ := client.OptValue(kgo.SeedBrokers).([]string)
	e, err := l.follow(ctx, f, advice.Cluster{Brokers: seeds, Config: f.config}, progress)
	switch {
	case err != nil:
		return err
	case e.Group != nil:
		return printOut(e.Warnings, e.String(), e, f.json)
	case ctx.Err() != nil:
		return errInterrupted
	case l.failure != nil: // The group may be on the broker that has failed.
		return errors.New(e.Warnings[0])
	default:
		return unknownGroup(ctx, client, f.group)
	}
}

// explanation has no Group if the cluster has shown none of that name.
func (l *looker) explanation(group string) (explanation, error) {
	all, err := l.reader.Read()
	if err != nil {
		return explanation{}, err
	}
	one := all.OneGroup(l.reader.Cases(), group)
	e := explanation{Time: one.Time.Truncate(time.Second), Problems: one.Problems, Warnings: append([]string{}, recentErrors()...)}
	if len(one.Groups) > 0 {
		e.Group = one.Groups[0]
	}
	if one.Old != nil {
		e.Warnings = append(e.Warnings, one.Old.Text)
	}
	return e, nil
}

// suspect tells what a short look can of commits that rest, since a commit carries no time.
func suspect(g *overview.Group, resting []*overview.GroupPartition, watched time.Duration, cluster advice.Cluster) *overview.Problem {
	if len(resting) == 0 {
		return nil
	}
	worst := resting[0]
	stall := &verdict.Problem{Wait: verdict.Wait{Kind: verdict.Stalled, Place: verdict.Place{Topic: worst.Topic, Partition: worst.Partition, Offset: int64(worst.Commit.N)}}}
	subject := &verdict.Subject{Name: verdict.Name{Group: g.ID}, OtherTool: g.OtherTool}
	return &overview.Problem{
		Problem: stall.Kind, Step: "group", More: len(resting) - 1,
		Text: fmt.Sprintf("records on %s have waited for %s, and the commit has not moved in the %s that explain has watched; add -for 70s to be sure",
			worst.Name(), words.Time(time.Duration(worst.LagTime.N*float64(time.Second))), words.Time(watched)),
		Evidence: overview.Evidence{
			Group: &g.ID, Topic: &worst.Topic, Partition: overview.Of(float64(worst.Partition)), Offset: worst.Commit, Owner: worst.Owner,
			Next: advice.Next(stall), Skip: advice.Skip(subject, stall, cluster),
		},
	}
}
