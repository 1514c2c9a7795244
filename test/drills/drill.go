// Package drills stages incidents, and scenes in which nothing is wrong, with
// real clients. What those export is then judged by deploy/alerts.yaml.
//
// On the fake clock a drill runs at life's speed, with default settings. On the real clock it runs
// [Speed] times as fast. Every time in this package is one of life, unless it has been through [Scaled].
package drills

import (
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Speed makes the minute between two exports last 2 s on the real clock.
const Speed = 30

func speed() time.Duration { return testkit.ByClock[time.Duration](Speed, 1) }

// Scaled returns how long d takes in a drill.
func Scaled(d time.Duration) time.Duration { return d / speed() }

const (
	// PageWithin is how soon after an incident begins its page must come.
	PageWithin = 10 * time.Minute

	// ResolveWithin is how soon after the cure a page must end.
	ResolveWithin = 5 * time.Minute

	// ExportInterval is the default of the OTel SDK.
	ExportInterval = time.Minute

	// ScrapeInterval is that of deploy/prometheus.yaml.
	ScrapeInterval = 15 * time.Second

	// Cluster is the value of the attribute "cluster" that the wrappers are given. An alert must keep it.
	Cluster = "eu"
)

// Drill is one situation, and what the operator must hear of it.
type Drill struct {
	Name string
	Play func(s *Stage)

	// Page is the one critical alert that must fire, and empty if none may. It must last until the cure.
	Page string

	// Warnings must fire too. Where Page is empty, no others may but those of MayWarn.
	Warnings, MayWarn []string

	// Restart says that the health check must fail: at the end, unless there was a cure. Otherwise it must never.
	Restart bool

	// AlsoBare has the drill run a second time, with a handler that is not called
	// through Process. BarePage is then the page, by client, if it is another.
	AlsoBare bool
	BarePage func(client string) string

	// Clients are the adapters that can play it, by name. Empty is all that have Needs.
	Clients []string
	Needs   suite.Feature

	// NeedsWatcher says that only the view from outside can show it.
	NeedsWatcher bool

	// NeedsKafka says that kfake lacks what it is about.
	NeedsKafka bool

	// InPods says that it is judged with the labels of Kubernetes. Such a drill needs the
	// fake clock, since only its network lets a process die without a goodbye.
	InPods bool

	// Live says that it also runs through a real Collector and Prometheus.
	Live bool

	bare bool
}

// All returns the drills that a client can play.
func All(a suite.Adapter) (possible []Drill) {
	for _, d := range slices.Concat(processingDrills(), outputDrills(), clusterDrills(), retentionDrills(), healthyDrills(), podDrills()) {
		if slices.Contains(a.Lacks, d.Needs) || d.InPods && !a.FakeClock || len(d.Clients) > 0 && !slices.Contains(d.Clients, a.Name) {
			continue
		}
		possible = append(possible, d)
		if d.AlsoBare {
			d.Name, d.bare, d.Live = d.Name+", without Process", true, false
			if d.BarePage != nil {
				d.Page = d.BarePage(a.Name)
				d.Restart = d.Page == pollLoopStuck
			}
			possible = append(possible, d)
		}
	}
	return possible
}

// Paths returns those by which a drill is judged for a client, with the usual one first.
// Judging is slow, so only franz-go, which plays the most drills, goes by all.
func (d Drill) Paths(a suite.Adapter) []Path {
	switch {
	case d.InPods:
		return []Path{{Services: Kubernetes}}
	case a.Name == franzGo:
		return []Path{{Services: Collector}, {Services: Scraped}, {Services: Receiver}, {Services: Collector, NoWatcher: true}}
	default:
		return []Path{{Services: Collector}, {Services: Scraped}}
	}
}

// The adapters' names.
const (
	franzGo   = "franz-go"
	sarama    = "sarama"
	kafkaGo   = "kafka-go"
	confluent = "confluent"
)

// The alerts that several drills expect.
const (
	clusterUnreachable = "KafkaClusterUnreachable"
	outputBlocked      = "KafkaOutputBlocked"
	handlerStuck       = "KafkaHandlerStuck"
	pollLoopStuck      = "KafkaPollLoopStuck"
	partitionStalled   = "KafkaPartitionStalled"
	commitsRefused     = "KafkaCommitsRefused"
	commitStalled      = "KafkaCommitStalled"
	consumerDown       = "KafkaConsumerDown"
	dataLossNear       = "KafkaDataLossNear"
	dataLost           = "KafkaDataLost"
	lagTimeHigh        = "KafkaLagTimeHigh"
	notCommitting      = "KafkaNotCommitting"
)

func always(page string) func(string) string { return func(string) string { return page } }
