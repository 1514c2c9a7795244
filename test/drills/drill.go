// Package drills stages incidents, and scenes in which nothing is wrong, with
// real clients. What those export is then judged by deploy/alerts.yaml.
//
// A drill runs [Speed] times as fast as life. Every time in this package is one
// of life, unless it has been through [Scaled].
package drills

import (
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/test/suite"
)

// Speed makes the minute between two exports last 2 s.
const Speed = 30

// Scaled returns how long d takes in a drill.
func Scaled(d time.Duration) time.Duration { return d / Speed }

const (
	// PageWithin is how soon after an incident begins its page must come.
	PageWithin = 10 * time.Minute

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

	// Page is the one critical alert that must fire, and empty if none may.
	Page string

	// Warnings must fire too. Where Page is empty, no others may but those of MayWarn.
	Warnings, MayWarn []string

	// Restart says that the health check must end up failing. Otherwise it must never.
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

	// Live says that it also runs through a real Collector and Prometheus.
	Live bool

	bare bool
}

// All returns the drills that a client can play.
func All(a suite.Adapter) (possible []Drill) {
	for _, d := range slices.Concat(processingDrills(), outputDrills(), clusterDrills(), retentionDrills(), healthyDrills()) {
		if slices.Contains(a.Lacks, d.Needs) || len(d.Clients) > 0 && !slices.Contains(d.Clients, a.Name) {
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
