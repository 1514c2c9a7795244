//go:build integration

package integration

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// need fails with advice if a program is missing.
func need(program, advice string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("the integration tests need %s: install %s: %w", program, advice, err)
	}
	return nil
}

// classPath fetches Kafka's jars, and compiles the programs in testdata.
var classPath = sync.OnceValues(func() (string, error) {
	const jdk = "a JDK of Java 17 or newer"
	for program, advice := range map[string]string{"java": jdk, "javac": jdk, "mvn": "Apache Maven"} {
		if err := need(program, advice); err != nil {
			return "", err
		}
	}
	list, classes := filepath.Join(scratch, "jars.txt"), filepath.Join(scratch, "classes")
	if err := runTool("mvn", "-q", "-B", "-f", "testdata/pom.xml", "-Dmdep.outputFile="+list,
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"); err != nil {
		return "", err
	}
	jars, err := os.ReadFile(list)
	if err != nil {
		return "", err
	}
	sources, err := filepath.Glob("testdata/*.java")
	if err != nil {
		return "", err
	}
	err = runTool("javac", append([]string{"--release", "17", "-proc:none", "-cp", string(jars), "-d", classes}, sources...)...)
	return classes + string(os.PathListSeparator) + string(jars), err
})

func runTool(program string, args ...string) error {
	if output, err := exec.CommandContext(context.Background(), program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s failed: %w\n%s", program, err, output)
	}
	return nil
}

// javaProgram is a running class of testdata. Each ends when its input does.
type javaProgram struct {
	input  io.WriteCloser
	output *bufio.Scanner
	log    string
	exited chan struct{}
}

func startJava(class string, args ...string) (*javaProgram, error) {
	return startJavaWith(nil, class, args...)
}

func startJavaWith(jvmOptions []string, class string, args ...string) (*javaProgram, error) {
	path, err := classPath()
	if err != nil {
		return nil, err
	}
	log, err := os.CreateTemp(scratch, class+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.CommandContext(context.Background(), "java", slices.Concat(jvmOptions, []string{
		"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.log.kafka.authorizer.logger=info",
		"-cp", path, class,
	}, args)...)
	cmd.Stderr = log
	p := &javaProgram{log: log.Name(), exited: make(chan struct{})}
	if p.input, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.output = bufio.NewScanner(output)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // The log says why it ended.
	}()
	return p, nil
}

// ask sends a command, and returns the lines of its answer, which a dot ends.
func (p *javaProgram) ask(t *testing.T, command string) (lines []string) {
	t.Helper()
	testkit.Must(fmt.Fprintln(p.input, command))(t)
	watchdog := time.AfterFunc(startPatience, p.stop)
	defer watchdog.Stop()
	for p.output.Scan() {
		if p.output.Text() == "." {
			return lines
		}
		lines = append(lines, p.output.Text())
	}
	require.NoError(t, p.failure(fmt.Errorf("no answer to %q", command)))
	return nil
}

// metrics returns the program's own metrics. Each has its group as its scope.
func (p *javaProgram) metrics(t *testing.T) otelkafkatest.Points {
	var points otelkafkatest.Points
	for _, line := range p.ask(t, "metrics") {
		fields := strings.Split(line, "\t")
		require.GreaterOrEqual(t, len(fields), 3, line)
		var tags []attribute.KeyValue
		for _, tag := range fields[3:] {
			key, value, _ := strings.Cut(tag, "=")
			tags = append(tags, attribute.String(key, value))
		}
		value := testkit.Must(strconv.ParseFloat(fields[2], 64))(t)
		points = append(points, otelkafkatest.Point{Scope: fields[0], Name: fields[1], Value: value, Tags: attribute.NewSet(tags...)})
	}
	return points.Sorted()
}

func (p *javaProgram) stop() {
	_ = p.input.Close() // It is closed already if the program has ended.
	<-p.exited
}

// failure adds the end of the program's log to err.
func (p *javaProgram) failure(err error) error {
	log, _ := os.ReadFile(p.log)
	return fmt.Errorf("%w; its log ends with:\n%s", err, log[max(len(log)-4000, 0):])
}
