package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/trend"
)

func TestAFrameFitsItsWindow(t *testing.T) {
	r := reading{
		Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Problems: []string{"list groups at broker 2: no answer"}, stalest: overview.Of(75),
		Groups: []*overview.Group{
			{Group: "billing-" + strings.Repeat("x", 80) + "-eu", State: new("Stable"), Members: overview.Of(3)},
			{Group: "unknown"}, {Group: "third"}, {Group: "fourth"},
		},
	}
	r.Groups[0].LagTime, r.Groups[0].LossIn = overview.Of(125.9), overview.Of(90000)
	var trends map[string]trend.Line
	for _, lag := range []float64{0, 350, 700} {
		r.Groups[0].Lag = overview.Of(lag)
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
	assert.Equal(t, "and 4 more", frame(r, trends, time.Minute, 10, 1)[4])
}
