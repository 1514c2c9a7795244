package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// BenchmarkWatch runs two of kafka-otel watch, and scrapes one of them once a round. Beside
// them a third process sends the five requests that a round cannot do without, and decodes the answers.
func BenchmarkWatch(b *testing.B) {
	command := testkit.BuildCommand(b)
	for _, scene := range []watchScene{
		{"500-resting", 500, 0, time.Second}, {"500-moving", 500, 10, time.Second}, {"5000-resting", 5000, 0, 3 * time.Second},
	} {
		b.Run(scene.name, func(b *testing.B) { scene.run(b, command) })
	}
}

type watchScene struct {
	name     string
	groups   int
	records  int // that each partition gets in a round, and each group commits
	interval time.Duration
}

// settlingRounds is for a new watcher to date the backlogs that were there before it.
const settlingRounds = 30

func (s watchScene) run(b *testing.B, command string) {
	k, groups, interval := startHelper(b, "groups"), s.groups, s.interval
	step := func(records int) (requests, listings float64) {
		testkit.Must(fmt.Fprintln(k.input, groups, records))(b)
		require.True(b, k.output.Scan())
		testkit.Must(fmt.Sscan(k.output.Text(), &requests, &listings))(b)
		return requests, listings
	}
	step(watchedRecords)
	start := func() testkit.Watching {
		return testkit.StartWatch(b, exec.CommandContext(b.Context(), command, "watch", "-brokers", k.address, "-interval", interval.String()))
	}
	alone, scraped := start(), start()
	bare := startHelper(b, "bare")
	bareRound := func() {
		testkit.Must(fmt.Fprintln(bare.input, k.address))(b)
		require.True(b, bare.output.Scan())
		require.Equal(b, fmt.Sprint(groups*watchedPartitions), bare.output.Text(), "commits")
	}

	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for range settlingRounds {
		step(s.records)
		<-ticker.C
	}
	page := scraped.Scrape(b)
	require.Equal(b, groups*watchedPartitions, strings.Count(page, "\ngroup_lag{"))
	require.Equal(b, groups, strings.Count(page, "\ngroup_lag_time_seconds{"))
	bareRound()

	<-ticker.C
	bareBefore, aloneBefore, scrapedBefore := processCPU(b, bare.process), processCPU(b, alone.Process), processCPU(b, scraped.Process)
	requestsBefore, listingsBefore := step(0)
	for b.Loop() {
		bareRound()
		scraped.Scrape(b)
		step(s.records)
		<-ticker.C
	}
	requests, listings := step(0)
	rounds, baseline := float64(b.N), processCPU(b, bare.process)-bareBefore
	require.InDelta(b, 5*rounds, listings-listingsBefore, 4, "a watcher lists groups twice a round, and the bare client once")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(baseline.Seconds()*1000/rounds, "bare-ms")
	b.ReportMetric(float64(processCPU(b, alone.Process)-aloneBefore)/float64(baseline), "round-x")
	b.ReportMetric(float64(processCPU(b, scraped.Process)-scrapedBefore)/float64(baseline), "round+scrape-x")
	b.ReportMetric(((requests-requestsBefore)/rounds-5)/2, "requests/round")
	b.ReportMetric(peakMegabytes(b, scraped), "peak-MB")
	// Groups that rest are rightly found down. Any other line after the first is an error.
	assert.Equal(b, 1, strings.Count(scraped.Log.String(), "\n")-strings.Count(scraped.Log.String(), " problem=down "), scraped.Log)
}

// processCPU reads another process's CPU clock, whose id is made as clock_getcpuclockid makes it.
func processCPU(b *testing.B, process *os.Process) time.Duration {
	var used unix.Timespec
	require.NoError(b, unix.ClockGettime(int32(^process.Pid<<3|2), &used))
	return time.Duration(used.Nano())
}

// peakMegabytes is the most that a process has had resident.
func peakMegabytes(b *testing.B, w testkit.Watching) float64 {
	_, rest, _ := strings.Cut(string(testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", w.Process.Pid)))(b)), "VmHWM:")
	var kibibytes float64
	testkit.Must(fmt.Sscan(rest, &kibibytes))(b)
	return kibibytes * 1024 / 1e6
}
