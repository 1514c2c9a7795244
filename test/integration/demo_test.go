//go:build integration

package integration

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/otlpsink"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// program is a running example, which exports to a receiver of its own.
type program struct {
	*exec.Cmd
	sink   *otlpsink.Sink
	output bytes.Buffer
}

func startExample(t *testing.T, name string, args ...string) *program {
	binary := filepath.Join(scratch, name)
	require.NoError(t, runTool("go", "build", "-o", binary, "../../examples/"+name))
	p := &program{Cmd: exec.CommandContext(t.Context(), binary, args...), sink: testkit.Must(otlpsink.Start())(t)}
	t.Cleanup(p.sink.Close)
	p.Env = append(os.Environ(), "OTEL_EXPORTER_OTLP_ENDPOINT="+p.sink.Address(), "OTEL_METRIC_EXPORT_INTERVAL=200")
	p.Stdout, p.Stderr = &p.output, &p.output
	require.NoError(t, p.Start())
	return p
}

// expect waits for an export in which all wants hold, and then presses Ctrl-C.
func (p *program) expect(t *testing.T, wants ...suite.Want) {
	var latest otlpsink.Request
	testkit.Eventually(t, func(t *assert.CollectT) {
		if requests := p.sink.Take(); len(requests) > 0 {
			latest = requests[len(requests)-1]
		}
		suite.Check(t, latest.Points.Sorted(), wants...)
	})
	require.NoError(t, p.Process.Signal(os.Interrupt))
	require.NoError(t, p.Wait(), "%s", &p.output)
}

func TestDemo(t *testing.T) {
	cluster := realKafka(t)
	partitions := cluster.CreateTopic(suite.UniqueName(), nil, 100, 7, 0)
	cluster.DeleteRecords(partitions[0], 20)
	demo := startExample(t, "demo", "-brokers", cluster.Brokers[0], "-topic", partitions[0].Topic, "-duration", "5m")
	demo.expect(t, suite.Lag(0, 0, 0), suite.Lead(80, 7, 0), suite.Assigned(3))

	assert.Contains(t, demo.output.String(), "consumer thread-1 tasks=3 lag=0 lead=0")
	last := demo.sink.TakePoints()
	assert.NotEmpty(t, last.Find(semconv.TasksAssignedLatency))
	assert.NotEmpty(t, last.Find(semconv.TasksRevokedLatency), "the last revoke is flushed")
	assert.EqualValues(t, 100, cluster.End(partitions[0]))
}

func TestDemoWithAMissingTopic(t *testing.T) {
	cluster, topic := realKafka(t), suite.UniqueName()
	demo := startExample(t, "demo", "-brokers", cluster.Brokers[0], "-topic", topic)
	require.EqualError(t, demo.Wait(), "exit status 1")
	assert.Equal(t, 1, strings.Count(demo.output.String(), "\n"))
	assert.Contains(t, demo.output.String(), "does not exist")
	assert.False(t, testkit.Must(cluster.Admin.ListTopics(t.Context()))(t).Has(topic))
}

func TestConsumerExamples(t *testing.T) {
	names := []string{"runtime"}
	for _, adapter := range adapters() {
		names = append(names, adapter.Name)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			cluster := realKafka(t)
			startExample(t, name, "-brokers", cluster.Brokers[0], "-topic", cluster.Log(10).Topic, "-group", suite.UniqueName()).
				expect(t, suite.Lag(0), suite.Lead(10), suite.Of(semconv.ProcessTotal, 10))
		})
	}
}
