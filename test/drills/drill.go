// Package drills stages incidents, and scenes in which nothing is wrong, with
// real clients. What those export is then judged by deploy/alerts.yaml.
//
// On the fake clock a drill runs at life's speed, with default settings. On the real clock it runs
// [Speed] times as fast. Every time in this package is one of life, unless it has been through [Scaled].
//
// A drill records what OpenTelemetry's Prometheus exporter serves, and promtool plays that to the unchanged rules,
// once for each of [Drill.Paths]. [Drill.Judge] then checks the [History] of when each alert fired.
package drills

import (
	"slices"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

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

	// UnwatchedPageWithin replaces that where a restart begins the count again, and no watcher has kept it.
	UnwatchedPageWithin = 14 * time.Minute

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

	// OrPage may fire in its place, where both are true of the incident.
	OrPage string

	// Warnings must fire too. While nothing is wrong, no others may but those of MayWarn. Those of NeverWarns never may.
	Warnings, MayWarn, NeverWarns []string

	// Restart says that the health check must fail: at the end, unless there was a cure. Otherwise it must never.
	Restart bool

	// HealthSays is a part of the reason that it must then give.
	HealthSays string

	// RestartsOnce says that the health check must fail, and pass from the restart on, though that has cured nothing.
	// The watcher may page first, since the new process knows nothing of the old one's wait.
	RestartsOnce bool

	// HeldBack says that from outside the group looks stuck, and only what the service exports holds the page back.
	HeldBack bool

	// AlsoBare has the drill run a second time, with a handler that is not called
	// through Process. BarePage is then the page, by client, if it is another.
	AlsoBare bool
	BarePage func(client string) string

	// BareRestart says that the health check must then fail even where the page is not about polls.
	BareRestart bool

	// StuckAfter and MaxDelay, if above 0, are given to the service. WatcherMaxDelay is given to the watcher, for the group.
	StuckAfter, MaxDelay, WatcherMaxDelay time.Duration

	// EveryGroupsMaxDelay, if above 0, is given to the watcher with no pattern.
	EveryGroupsMaxDelay time.Duration

	// View, if set, is on the service's provider, and WatcherView on the watcher's.
	View, WatcherView sdkmetric.View

	// Unlabelled leaves the attribute "cluster" out, and Unwatched the watcher.
	Unlabelled, Unwatched bool

	// Setup changes the cluster that the drill gets.
	Setup suite.Setup

	// Clients are the adapters that can play it, by name. Empty is all that have Needs.
	Clients []string
	Needs   suite.Feature

	// NeedsWatcher says that only the view from outside can show it.
	NeedsWatcher bool

	// NeedsKafka says that kfake lacks what it is about.
	NeedsKafka bool

	// InPods says that it is judged with the labels of Kubernetes, or by Route if that is set.
	InPods bool
	Route  Route

	// NeedsKill says that a process must die without a goodbye, which only the fake clock's network can stage.
	NeedsKill bool

	// OnceIfShort says that with -short it is enough for franz-go to play it.
	OnceIfShort bool

	// Live says that it also runs through a real Collector and Prometheus.
	Live bool

	bare bool
}

// All returns the drills that a client can play.
func All(a suite.Adapter) (possible []Drill) {
	for _, d := range slices.Concat(
		processingDrills(), outputDrills(), clusterDrills(), retentionDrills(), healthyDrills(), podDrills(),
		inPods(restartDrills(), neighbourDrills(), failureDrills(), delayDrills(), restDrills(), healthDrills(a), viewDrills()),
	) {
		if slices.Contains(a.Lacks, d.Needs) || d.NeedsKill && !a.FakeClock || len(d.Clients) > 0 && !slices.Contains(d.Clients, a.Name) {
			continue
		}
		possible = append(possible, d)
		if d.AlsoBare {
			d.Name, d.bare, d.Live = d.Name+", without Process", true, false
			if d.BarePage != nil {
				d.Page = d.BarePage(a.Name)
				d.Restart = d.Page == pollLoopStuck || d.BareRestart
			}
			possible = append(possible, d)
		}
	}
	return possible
}

// inPods marks drills that are judged as on Kubernetes. They are many, so with -short one client plays each.
func inPods(lists ...[]Drill) []Drill {
	all := slices.Concat(lists...)
	for i, d := range all {
		all[i].InPods, all[i].OnceIfShort = true, len(d.Clients) == 0 || slices.Contains(d.Clients, franzGo)
	}
	return all
}

// LeftOutIfShort reports whether -short spares a client the drill.
func (d Drill) LeftOutIfShort(a suite.Adapter) bool { return d.OnceIfShort && a.Name != franzGo }

func (d Drill) pageWithin() time.Duration {
	if d.Unwatched && d.RestartsOnce {
		return UnwatchedPageWithin
	}
	return PageWithin
}

// Paths returns those by which a drill is judged for a client, with the usual one first.
// Judging is slow, so only franz-go, which plays the most drills, goes by all.
func (d Drill) Paths(a suite.Adapter) []Path {
	switch {
	case d.Route != "":
		return []Path{{Services: d.Route}}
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
	recordFailing      = "KafkaRecordFailing"
	rebalanceStuck     = "KafkaRebalanceStuck"
	handlerFailing     = "KafkaHandlerFailing"
	groupStalled       = "KafkaGroupStalled"
	fallingBehind      = "KafkaFallingBehind"
	consumerDown       = "KafkaConsumerDown"
	dataLossNear       = "KafkaDataLossNear"
	dataLost           = "KafkaDataLost"
	lagTimeHigh        = "KafkaLagTimeHigh"
	notCommitting      = "KafkaNotCommitting"
)

func always(page string) func(string) string { return func(string) string { return page } }
