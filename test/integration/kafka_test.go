//go:build integration

package integration

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const (
	clusterID     = "a2Fma2Etb3RlbC10ZXN0cw"
	startPatience = 2 * time.Minute
)

var (
	scratch string // a directory that lasts for the run
	shared  *kafka // nil until a test asks for it
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "kafka-otel-"); err != nil {
		panic(err)
	}
	testkit.Main(m, func() {
		if shared != nil {
			shared.stop()
		}
		_ = os.RemoveAll(scratch) // It is under the system's temporary directory.
	})
}

var startShared = sync.OnceValues(func() (_ *kafka, err error) {
	shared, err = startKafka(1)
	return shared, err
})

// realKafka returns the single node that the tests share.
func realKafka(t *testing.T) *suite.Cluster {
	return suite.Connect(t, testkit.Must(startShared())(t).brokers)
}

// kafka is Apache Kafka in KRaft mode, on loopback.
type kafka struct {
	brokers    []string
	properties []string
	nodes      []*javaProgram
}

// freeAddresses returns n different loopback addresses that were free just now.
func freeAddresses(n int) ([]string, error) {
	addresses := make([]string, n)
	for i := range addresses {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}

// startKafka gives each node more settings, which may go by its address and its controller's.
func startKafka(size int, more ...func(broker, controller string) string) (*kafka, error) {
	if _, err := classPath(); err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(2 * size)
	if err != nil {
		return nil, err
	}
	k := &kafka{brokers: addresses[:size], nodes: make([]*javaProgram, size)}
	for node := range size {
		if err = errors.Join(k.configure(node, addresses[size:], more), k.startNode(node)); err != nil {
			break
		}
	}
	if err == nil {
		err = k.awaitReady()
	}
	if err != nil {
		k.stop()
		return nil, err
	}
	return k, nil
}

func (k *kafka) configure(node int, controllers []string, more []func(broker, controller string) string) error {
	dir, err := os.MkdirTemp(scratch, "node-")
	file := filepath.Join(dir, "server.properties")
	k.properties = append(k.properties, file)
	if err != nil {
		return err
	}
	voters := make([]string, len(controllers))
	for i, address := range controllers {
		voters[i] = fmt.Sprintf("%d@%s", i, address)
	}
	text := fmt.Sprintf(`process.roles=broker,controller
node.id=%d
log.dirs=%s
listeners=PLAINTEXT://%s,CONTROLLER://%s
advertised.listeners=PLAINTEXT://%[3]s
controller.listener.names=CONTROLLER
controller.quorum.voters=%[5]s
default.replication.factor=%d
offsets.topic.replication.factor=%[6]d
transaction.state.log.replication.factor=%[6]d
share.coordinator.state.topic.replication.factor=%[6]d
transaction.state.log.min.isr=1
share.coordinator.state.topic.min.isr=1
offsets.topic.num.partitions=3
transaction.state.log.num.partitions=3
share.coordinator.state.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
group.consumer.min.heartbeat.interval.ms=100
group.consumer.heartbeat.interval.ms=100
group.streams.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
log.initial.task.delay.ms=0
log.retention.check.interval.ms=200
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=4194304
`, node, filepath.ToSlash(filepath.Join(dir, "data")), k.brokers[node], controllers[node], strings.Join(voters, ","), len(controllers))
	for _, settings := range more {
		text += settings(k.brokers[node], controllers[node]) // The last of two with one name counts.
	}
	return os.WriteFile(file, []byte(text), 0o600)
}

func (k *kafka) startNode(node int) (err error) {
	k.nodes[node], err = startJava("Broker", clusterID, k.properties[node])
	return err
}

// awaitReady waits for every node, and for the coordinators' own topics.
func (k *kafka) awaitReady() error {
	cl, err := kgo.NewClient(suite.ConnectionOptions(k.brokers, nil)...)
	if err != nil {
		return err
	}
	defer cl.Close()
	admin := kadm.NewClient(cl)
	ready := func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		brokers, err := admin.ListBrokers(ctx)
		return err == nil && len(brokers) == len(k.nodes) &&
			admin.FindGroupCoordinators(ctx, "g").Ok() && admin.FindTxnCoordinators(ctx, "t").Ok()
	}
	for deadline := time.After(startPatience); !ready(); {
		for _, node := range k.nodes {
			select {
			case <-node.exited:
				return node.failure(errors.New("the broker ended at start-up"))
			case <-deadline:
				return node.failure(errors.New("the broker did not become ready"))
			case <-time.After(100 * time.Millisecond):
			}
		}
	}
	return nil
}

func (k *kafka) stop() {
	for _, node := range k.nodes {
		if node != nil {
			node.stop()
		}
	}
}
