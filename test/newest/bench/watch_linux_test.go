package bench

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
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
		{name: "500-resting", groups: 500, interval: time.Second},
		{name: "500-moving", groups: 500, records: 10, interval: time.Second},
		{name: "500-members", groups: 500, members: 5, records: 10, interval: time.Second},
		{name: "500-exporter", command: "exporter", groups: 500, members: 5, records: 10, interval: time.Second},
		{name: "5000-resting", groups: 5000, interval: 3 * time.Second},
		{name: "5000-slow-scrapers", groups: 5000, slowScrapers: 20, interval: 3 * time.Second},
		{name: "5000-otlp", groups: 5000, exports: true, interval: 3 * time.Second},
		{name: "5000-members", groups: 5000, members: 5, records: 10, interval: 3 * time.Second},
		{name: "5000-stalled", groups: 5000, members: 5, interval: 3 * time.Second},
	} {
		b.Run(scene.name, func(b *testing.B) { scene.run(b, command) })
	}
}

type watchScene struct {
	name            string
	command         string // watch if it is empty
	groups, members int
	exports         bool // over OTLP, once a minute
	slowScrapers    int  // that ask for the page uncompressed, each in a round of its own, and never read it
	records         int  // that each partition gets in a round, and each group commits
	interval        time.Duration
}

// settlingRounds is for a new watcher to date the backlogs that were there before it.
const settlingRounds = 30

func (s watchScene) run(b *testing.B, command string) {
	k, groups, interval := startHelper(b, "groups"), s.groups, s.interval
	step := func(records int) (requests, listings float64) {
		testkit.Must(fmt.Fprintln(k.input, groups, s.members, records))(b)
		require.True(b, k.output.Scan())
		testkit.Must(fmt.Sscan(k.output.Text(), &requests, &listings))(b)
		return requests, listings
	}
	step(watchedRecords)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // The command would log a failure.
	}))
	b.Cleanup(receiver.Close)
	start := func() testkit.Watching {
		cmd := exec.CommandContext(b.Context(), command, cmp.Or(s.command, "watch"), "-brokers", k.address, "-interval", interval.String())
		if s.exports {
			cmd.Env = append(os.Environ(), "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL)
		}
		return testkit.StartWatch(b, cmd)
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
	require.Equal(b, groups*watchedPartitions*min(s.members, 1), strings.Count(page, "\ngroup_partition_owner{"))
	bareRound()
	for range s.slowScrapers {
		askAndNeverRead(b, scraped.URL)
		<-ticker.C
	}

	<-ticker.C
	var scrapes time.Duration
	bareBefore, aloneBefore, scrapedBefore := processCPU(b, bare.process), processCPU(b, alone.Process), processCPU(b, scraped.Process)
	requestsBefore, listingsBefore := step(0)
	for b.Loop() {
		bareRound()
		began := time.Now()
		scraped.Scrape(b)
		scrapes += time.Since(began)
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
	b.ReportMetric(scrapes.Seconds()*1000/rounds, "scrape-ms")
	b.ReportMetric(megabytes(b, scraped, "VmHWM"), "peak-MB")
	b.ReportMetric(megabytes(b, scraped, "RssFile"), "program-MB")
	// Groups that rest are rightly found down or stalled. Any other line after the first is an error.
	assert.Equal(b, 1, strings.Count(scraped.Log.String(), "\n")-strings.Count(scraped.Log.String(), " problem="), scraped.Log)
}

func askAndNeverRead(b *testing.B, url string) {
	client := http.Client{Transport: &http.Transport{DisableCompression: true}}
	response := testkit.Must(client.Do(testkit.Must(http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil))(b)))(b) //nolint:bodyclose // The clean-up does.
	b.Cleanup(func() { _ = response.Body.Close() })
}

// processCPU reads another process's CPU clock, whose id is made as clock_getcpuclockid makes it.
func processCPU(b *testing.B, process *os.Process) time.Duration {
	var used unix.Timespec
	require.NoError(b, unix.ClockGettime(int32(^process.Pid<<3|2), &used))
	return time.Duration(used.Nano())
}

// megabytes reads a line of a process's status. VmHWM is the most that it has had resident, and RssFile the part that is its program.
func megabytes(b *testing.B, w testkit.Watching, line string) float64 {
	_, rest, _ := strings.Cut(string(testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", w.Process.Pid)))(b)), line+":")
	var kibibytes float64
	testkit.Must(fmt.Sscan(rest, &kibibytes))(b)
	return kibibytes * 1024 / 1e6
}
