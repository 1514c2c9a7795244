package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/grouplag"
	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

const (
	// usualWatch outlasts the 5 s between two automatic commits, and one more round.
	usualWatch = 7 * time.Second

	// lateEnough is how long a record must have waited for its partition to be worth watching.
	lateEnough = 10 * time.Second
)

// explanation is what explain shows. The JSON names are documented, so scripts rely on them.
type explanation struct {
	Time time.Time `json:"time"`
	*overview.Group
	Problems []overview.Problem `json:"problems"`

	// Suspected is a stall that explain has not watched for long enough to be sure of, or nil.
	Suspected *overview.Problem `json:"suspected"`

	Warnings []string `json:"warnings"`
}

// explain tells of one group. It judges as watch does, from what a few seconds can show.
func explain(ctx context.Context, client *kgo.Client, f *flags) error {
	l, err := startLooking(ctx, client, f, grouplag.IncludeGroups(regexp.QuoteMeta(f.group)))
	if err != nil {
		return err
	}
	defer l.watcher.Close()
	e, err := l.follow(ctx, client, f)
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

// follow watches for as long as was asked, or else until each partition whose records are late has committed or had its time.
func (l *looker) follow(ctx context.Context, client *kgo.Client, f *flags) (explanation, error) {
	seeds, _ := client.OptValue(kgo.SeedBrokers).([]string)
	began, ticks := time.Now(), time.Tick(min(f.interval, time.Second)/2)
	first, err := l.explanation(f.group)
	for e := first; ; e, err = l.explanation(f.group) {
		if err != nil || e.Group == nil {
			return e, err
		}
		watched := time.Since(began)
		e.Suspected = suspect(e.Group, resting(first.Group, e.Group), watched, advice.Cluster{Brokers: seeds, Config: f.config})
		if f.watchFor == nil && (e.Suspected == nil || watched >= usualWatch) || f.watchFor != nil && watched >= *f.watchFor {
			return e, nil
		}
		select {
		case <-ctx.Done():
			return e, nil
		case <-ticks:
		}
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

// resting returns the partitions whose records are late, and whose commit has not moved. The verdict
// needs no help with a group that has no members, or that it has called stalled.
func resting(first, now *overview.Group) (partitions []*overview.GroupPartition) {
	if now.Members == overview.Of(0) || now.Problem != nil && *now.Problem == verdict.Stalled {
		return nil
	}
	owned := slices.ContainsFunc(now.Partitions, func(p *overview.GroupPartition) bool { return p.Owner != nil && !p.OwnerLeft })
	commits := map[overview.Place]overview.Value{}
	for _, p := range first.Partitions {
		commits[p.Place] = p.Commit
	}
	for _, p := range now.Partitions {
		// Commits outlive a subscription, and nobody waits for a topic that the members have given up.
		if givenUp := owned && (p.Owner == nil || p.OwnerLeft); p.LagTime.N >= lateEnough.Seconds() && p.Commit == commits[p.Place] && !givenUp {
			partitions = append(partitions, p)
		}
	}
	return partitions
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
