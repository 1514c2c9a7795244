package main

import (
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// table has a row for each value of the tag key among its columns' metrics.
type table struct {
	title   string
	key     attribute.Key
	columns []column
}

type column struct {
	title, metric string
	combine       func(values []float64) float64
	decimals      int
	trend         bool
}

var tables = []table{
	{"consumer", semconv.ClientIDKey, []column{
		{title: "tasks", metric: semconv.AssignedPartitions, combine: sum},
		{title: "lag", metric: semconv.RecordsLag, combine: sum, trend: true},
		{title: "lead", metric: semconv.RecordsLead, combine: slices.Min[[]float64], trend: true},
		{title: "loss-in-s", metric: semconv.RecordsLeadTime, combine: slices.Min[[]float64], decimals: 1, trend: true},
		{title: "expired", metric: semconv.RecordsExpiredTotal, combine: sum},
	}},
	{"listener", semconv.ThreadIDKey, []column{
		{title: "assigned-ms", metric: semconv.TasksAssignedLatencyMax, combine: sum},
		{title: "revoked-ms", metric: semconv.TasksRevokedLatencyMax, combine: sum},
		{title: "lost-ms", metric: semconv.TasksLostLatencyMax, combine: sum},
		{title: "running-ms", metric: semconv.TasksCallbackActiveTime, combine: sum, trend: true},
	}},
	{"groups", semconv.ClientIDKey, []column{
		{title: "stable", metric: semconv.NumGroupsStable, combine: sum},
		{title: "preparing", metric: semconv.NumGroupsPreparingRebalance, combine: sum},
		{title: "completing", metric: semconv.NumGroupsCompletingRebalance, combine: sum},
		{title: "empty", metric: semconv.NumGroupsEmpty, combine: sum},
	}},
	{"raft", semconv.ThreadIDKey, []column{
		{title: "active", metric: semconv.ActiveControllerCount, combine: sum},
		{title: "idle", metric: semconv.AvgIdleRatio, combine: sum, decimals: 2, trend: true},
		{title: "event-ms", metric: semconv.EventActiveTime, combine: sum},
		{title: "applied", metric: semconv.LastAppliedRecordOffset, combine: sum},
	}},
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

// cell is a value that may be absent.
type cell struct {
	value   float64
	present bool
}

func (c column) read(points otelkafkatest.Points) cell {
	if values := points.Find(c.metric).Values(); len(values) > 0 {
		return cell{c.combine(values), true}
	}
	return cell{}
}

func (c column) format(v cell) string {
	if !v.present {
		return "-"
	}
	return strconv.FormatFloat(v.value, 'f', c.decimals, 64)
}

// rows returns the sorted names of t's rows.
func (t table) rows(points otelkafkatest.Points) []string {
	var names []string
	for _, c := range t.columns {
		for _, p := range points.Find(c.metric) {
			names = append(names, p.Tag(t.key))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
