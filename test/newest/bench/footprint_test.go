//go:build unix && cgo

package bench

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kafkagodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// BenchmarkFootprint counts at the brokers what a consumer costs them in a minute,
// bare and wrapped, with default settings. It owns 12 partitions on 3 brokers.
func BenchmarkFootprint(b *testing.B) {
	for _, adapter := range []suite.Adapter{kgodriver.Adapter(), saramadriver.Adapter(), kafkagodriver.Adapter(), confluentdriver.Adapter()} {
		b.Run(adapter.Name, func(b *testing.B) {
			clusters := map[string]*suite.Cluster{}
			for name, app := range map[string]struct{ bare, stuck bool }{
				"bare": {true, false}, "wrapped": {false, false}, "stuck-bare": {true, true}, "stuck-wrapped": {false, true},
			} {
				before := clientThreads()
				clusters[name] = startApplication(b, adapter, app.bare, app.stuck)
				time.Sleep(8 * time.Second) // The first peeks come at the first refresh.
				b.ReportMetric(float64(clientThreads()-before), name+"-threads")
			}
			before := map[string]suite.Traffic{}
			for name, cluster := range clusters {
				before[name], _ = traffic(cluster)
			}
			time.Sleep(time.Minute)
			for name, cluster := range clusters {
				after, connections := traffic(cluster)
				b.ReportMetric(float64(connections), name+"-connections")
				b.ReportMetric(float64(after.Requests-before[name].Requests), name+"-requests")
				b.ReportMetric(float64(after.Bytes-before[name].Bytes), name+"-bytes")
			}
		})
	}
}

// startApplication reads and commits the records that there are. If stuck, it reads the first and commits nothing.
func startApplication(b *testing.B, adapter suite.Adapter, bare, stuck bool) *suite.Cluster {
	const brokers, partitions, records = 3, 12, 10
	cluster := suite.StartFake(b, suite.Setup{Brokers: brokers})
	owned := cluster.CreateTopic(topic, nil, make([]int, partitions)...)
	cluster.Client.Close()
	for _, tp := range owned {
		require.NoError(b, cluster.Fake.MoveTopicPartition(topic, tp.Partition, tp.Partition%brokers))
	}
	producer := cluster.NewClient()
	for _, tp := range owned {
		cluster.Send(producer, suite.Records(tp, records))
	}
	producer.Close()

	c := testkit.Must(adapter.Open(suite.Config{
		Brokers: cluster.Brokers, Group: "billing", Topics: []string{topic}, Unhurried: true, Plain: bare,
		AutoCommit: true, CommitOften: !stuck,
		Options: []otelkafka.Option{testkit.NewCollector().Option()},
	}))(b)
	ctx, stop := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	polling.Go(func() {
		for ctx.Err() == nil {
			if len(c.Poll(ctx, 1)) > 0 && stuck {
				return
			}
		}
	})
	b.Cleanup(func() {
		stop()
		polling.Wait()
		c.Close()
	})
	return cluster
}

func traffic(cluster *suite.Cluster) (all suite.Traffic, connections int) {
	for _, gate := range cluster.Gates {
		all.Requests, all.Bytes = all.Requests+gate.Traffic().Requests, all.Bytes+gate.Traffic().Bytes
		connections += gate.Open()
	}
	return all, connections
}

// clientThreads counts librdkafka's threads, on Linux. The other clients have only goroutines.
func clientThreads() (n int) {
	files, _ := filepath.Glob("/proc/self/task/*/comm") // The pattern is valid.
	for _, file := range files {
		if name, err := os.ReadFile(file); err == nil && strings.HasPrefix(string(name), "rdk:") {
			n++
		}
	}
	return n
}
