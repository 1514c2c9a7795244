//go:build unix

package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const (
	helperVariable = "KAFKA_OTEL_BENCH_HELPER"
	topicWidth     = 16
)

func TestMain(m *testing.M) {
	if serve, isHelper := helpers[os.Getenv(helperVariable)]; !isHelper {
		testkit.AllowErrors("the SDK by default folds") // The collectors here have no such limit.
		testkit.Main(m)
	} else if err := serve(); err != nil {
		log.Fatal(err)
	}
}

// helpers are what another process of this program can be, by the value of helperVariable.
var helpers = map[string]func() error{"records": serveBroker, "groups": serveGroups, "bare": askBare}

// serveBroker is the other process, so that its CPU time is not counted. Each
// line of input has it write to a topic: a name, a batch size, a number of
// batches and the nanoseconds between them.
func serveBroker() error {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return err
	}
	defer cluster.Close()
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ManualFlushing(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer producer.Close()
	fmt.Println(cluster.ListenAddrs()[0])

	ctx, value := context.Background(), make([]byte, 100)
	for input := bufio.NewScanner(os.Stdin); input.Scan(); fmt.Println("written") {
		var name string
		var size, batches int
		var pace time.Duration
		if _, err := fmt.Sscan(input.Text(), &name, &size, &batches, &pace); err != nil {
			return err
		}
		if cluster.TopicInfo(name) == nil {
			if err := cluster.CreateTopic(name, topicWidth, nil); err != nil {
				return err
			}
		}
		for batch := range batches {
			for range size {
				producer.Produce(ctx, &kgo.Record{Topic: name, Partition: int32(batch % topicWidth), Value: value}, nil)
			}
			if err := producer.Flush(ctx); err != nil {
				return err
			}
			time.Sleep(pace)
		}
	}
	return nil
}

type broker struct {
	address string
	input   io.Writer
	output  *bufio.Scanner
	process *os.Process
}

func startBroker(b *testing.B) broker { return startHelper(b, "records") }

func startHelper(b *testing.B, kind string) broker {
	cmd := exec.CommandContext(b.Context(), testkit.Must(os.Executable())(b))
	cmd.Env, cmd.Stderr = append(os.Environ(), helperVariable+"="+kind), os.Stderr
	input, output := testkit.Must(cmd.StdinPipe())(b), bufio.NewScanner(testkit.Must(cmd.StdoutPipe())(b))
	require.NoError(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() }) // The context has killed it.
	require.True(b, output.Scan())
	return broker{output.Text(), input, output, cmd.Process}
}

// write starts to write batches, and returns what waits for the last.
func (k broker) write(b *testing.B, name string, size, batches int, pace time.Duration) (wait func()) {
	testkit.Must(fmt.Fprintln(k.input, name, size, batches, int64(pace)))(b)
	return func() { require.True(b, k.output.Scan()) }
}
