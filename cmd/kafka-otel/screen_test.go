package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/trend"
)

func TestAFrameFitsItsWindow(t *testing.T) {
	r := reading{
		Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Problems: []string{"list groups at broker 2: no answer"}, stalest: 75 * time.Second,
		Groups: []groupRow{
			{Group: "billing-" + strings.Repeat("x", 80) + "-eu", State: new("Stable"), Members: new(int64(3)), backlog: backlog{
				LagTime: new(125.9), LossIn: new(90000.0),
			}},
			{Group: "unknown"}, {Group: "third"}, {Group: "fourth"},
		},
	}
	var trends map[string]trend.Line
	for _, lag := range []int64{0, 350, 700} {
		r.Groups[0].Lag = &lag
		trends = extend(trends, r.Groups)
	}
	assert.Equal(t, `03:04:05  groups: 4, worst first  (q quits)
! some values are 1m15s old
! list groups at broker 2: no answer

GROUP                     STATE   MEMBERS  LAG  LAG TIME  UNTIL LOSS  TREND
billing-xxxx…xxxxxxxx-eu  Stable  3        700  2m05s     1d01h       ▁▄█
unknown                   -       -        -    -         -           -
and 2 more`, strings.Join(frame(r, trends, 5*time.Second, 80, 8), "\n"))
	assert.Len(t, frame(r, trends, time.Minute, 0, 0), 8)
	assert.Equal(t, "and 4 more", frame(r, trends, time.Minute, 1, 1)[4])
}

func TestAGroupIsAsBadAsItsWorstTopic(t *testing.T) {
	of := func(topics ...backlog) backlog {
		r := rows{groups: map[string]*groupRow{"g": {Group: "g"}}, topics: map[[2]string]*backlog{}}
		for i := range topics {
			r.topics[[2]string{"g", strings.Repeat("t", i)}] = &topics[i]
		}
		return r.worstFirst()[0].backlog
	}
	count := func(n int64) *int64 { return &n }
	caughtUp := backlog{Lag: count(0), LagTime: new(0.0), LossIn: new(900.0), Stalled: new(0.0), Lead: count(7)}
	behind := backlog{Lag: count(5), LagTime: new(60.0), LossIn: new(840.0), Stalled: new(9.0), Lead: count(50), Unknowns: 1}
	assert.Equal(t, backlog{Lag: count(10), LagTime: new(60.0), LossIn: new(840.0), Stalled: new(9.0), Lead: count(7), Unknowns: 5},
		of(caughtUp, behind, behind, backlog{Unknowns: 3}))
	assert.Nil(t, of(caughtUp, backlog{Lag: count(5)}).LagTime, "a backlog of unknown age is not 0 s old")
}
