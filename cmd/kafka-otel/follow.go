package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/trend"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

const (
	// usualWatch outlasts the 5 s between two automatic commits, and one more round.
	usualWatch = 7 * time.Second

	// longestWatch has room for the automatic commits that a forecast needs.
	longestWatch = 45 * time.Second

	// lateEnough is how long a record must have waited for its partition to be worth watching.
	lateEnough = 10 * time.Second
)

// follow watches for as long as was asked. Otherwise it watches until each partition whose records are late has committed or had
// its time, and then for a forecast if the group works through a backlog. It tells progress of that longer wait.
func (l *looker) follow(ctx context.Context, f *flags, cluster advice.Cluster, progress io.Writer) (explanation, error) {
	began, ticks := time.Now(), time.Tick(min(f.interval, time.Second)/2)
	var lags trend.Span
	first, err := l.explanation(f.group)
	for e := first; ; e, err = l.explanation(f.group) {
		if err != nil || e.Group == nil {
			return e, err
		}
		watched := time.Since(began)
		resting, moving := latePartitions(first.Group, e.Group)
		lags.Add(e.Lag.N, e.Lag.Known)
		e.Suspected = suspect(e.Group, resting, watched, cluster)
		e.Watched, e.FirstLag, e.lags = watched.Truncate(time.Second).Seconds(), first.Lag, lags.Line().Magnified()
		switch {
		case f.watchFor != nil:
			if watched >= *f.watchFor {
				return e, nil
			}
		case len(moving) > 0 && e.lacksForecast() && watched < longestWatch:
			fmt.Fprintf(progress, "kafka-otel: the group is behind, so watching for up to %s to see whether it catches up (Ctrl-C ends that)\n", words.Time(longestWatch))
			progress = io.Discard // Once is enough.
		case e.Suspected == nil || watched >= usualWatch:
			return e, nil
		}
		select {
		case <-ctx.Done():
			return e, nil
		case <-ticks:
		}
	}
}

// latePartitions returns those whose records are late, by whether their commit has moved. The verdict
// needs no help with a group that has no members, or that it has called stalled.
func latePartitions(first, now *overview.Group) (resting, moving []*overview.GroupPartition) {
	if now.Members == overview.Of(0) || now.Problem != nil && *now.Problem == verdict.Stalled {
		return nil, nil
	}
	owned := slices.ContainsFunc(now.Partitions, func(p *overview.GroupPartition) bool { return p.Owner != nil && !p.OwnerLeft })
	commits := map[overview.Place]overview.Value{}
	for _, p := range first.Partitions {
		commits[p.Place] = p.Commit
	}
	for _, p := range now.Partitions {
		// Commits outlive a subscription, and nobody waits for a topic that the members have given up.
		givenUp := owned && (p.Owner == nil || p.OwnerLeft)
		late, moved := p.LagTime.N >= lateEnough.Seconds(), p.Commit != commits[p.Place]
		switch {
		case givenUp:
		case late && !moved:
			resting = append(resting, p)
		case moved && (late || !p.LagTime.Known): // The age of a backlog can be unknown for a while as the commit moves through it.
			moving = append(moving, p)
		}
	}
	return resting, moving
}
