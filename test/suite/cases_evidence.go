package suite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// evidenceCases that go by the shape of a stack run alone, since every case of the process has the same code.
func evidenceCases(a Adapter) []Case {
	all := []Case{
		{Name: "the log has each consumer's own record and line, among many goroutines", Real: true, Waits: true, Alone: true, Run: handlersHang},
		{Name: "the log has the record and the error that are tried again", Waits: true, Run: retryIsLogged},
		{Name: "the log has the record of a panic", Run: panicIsLogged},
		{Name: "the log has the line of a callback", Needs: Callbacks, Waits: true, Run: callbackIsLogged},
		{Name: "the log has the line of a loop without Process", Needs: Polls, Waits: true, Alone: true, Run: loopHangs},
		{Name: "the log has the error of a commit", Needs: CommitErrors, Waits: true, Run: refusalIsLogged},
	}
	for _, kind := range a.Producers {
		name := "producer " + kind.Name + ": the log has "
		all = append(all, Case{Name: name + "the error of a send", Waits: true, Run: func(s *Scene) { failedSendIsLogged(s, kind) }})
		if !kind.HidesReader {
			all = append(all, Case{Name: name + "the line that holds it up", Waits: true, Alone: true, Run: func(s *Scene) { resultHangs(s, kind) }})
		}
	}
	return all
}

// Logging is Options with a log, and on the real clock with a limit that soon passes.
func (s *Scene) Logging(log *testkit.Log, more ...otelkafka.Option) []otelkafka.Option {
	if !testkit.OnFakeClock() {
		more = append(more, otelkafka.WithStuckAfter(1500*time.Millisecond))
	}
	return s.Options(append(more, log.Option())...)
}

// Hang is a way for the application to block, until Release or the end of the test.
type Hang struct {
	Release func()
	over    chan struct{}
	running sync.WaitGroup
}

// NewHang must come after the clients that it blocks, so that it ends before they close.
func (s *Scene) NewHang() *Hang {
	h := &Hang{over: make(chan struct{})}
	h.Release = sync.OnceFunc(func() { close(h.over) })
	s.T.Cleanup(func() { h.Release(); h.running.Wait() })
	return h
}

// InDatabase blocks.
func (h *Hang) InDatabase() error { <-h.over; return nil }

// InCache blocks on another line.
func (h *Hang) InCache() error { <-h.over; return nil }

func (h *Hang) idle() { <-h.over }

// BlockedIn checks that a line has the stack of one of those two, and no other.
func (s *Scene) BlockedIn(line testkit.Line, function string) {
	s.T.Helper()
	assert.Regexp(s.T, `^cases_evidence\.go:\d+, in suite\.\(\*Hang\)\.`+function+"$", line["line"], line["stack"])
	assert.Regexp(s.T, `(?s)^the goroutine [^\n]*:\n.*\(\*Hang\)\.`+function+`\n\t\S*/cases_evidence\.go:\d+\n`, line["stack"])
	for _, other := range []string{"InDatabase", "InCache", "idle"} {
		if other != function {
			assert.NotContains(s.T, line["stack"], "(*Hang)."+other)
		}
	}
}

func placeOf(group string, tp fetch.TopicPartition, offset int64) testkit.Line {
	return testkit.Line{"group": group, "topic": tp.Topic, "partition": strconv.Itoa(int(tp.Partition)), "offset": strconv.FormatInt(offset, 10)}
}

func (s *Scene) hasPlace(line, place testkit.Line) {
	s.T.Helper()
	assert.Equal(s.T, place, line.Only("group", "topic", "partition", "offset"))
}

func handlersHang(s *Scene) {
	tp, log := s.Log(10), new(testkit.Log)
	groups, consumers := []string{s.Group, s.NewName(), s.NewName()}, make([]Consumer, 3)
	records := make([][]Record, 3)
	for i, group := range groups {
		cfg := s.Config(tp)
		cfg.Group, cfg.Options = group, s.Logging(log)
		consumers[i] = s.Open(cfg)
	}
	hang := s.NewHang()
	for range 10_000 {
		hang.running.Go(hang.idle)
	}
	for i, handle := range []func() error{hang.InDatabase, hang.InCache, succeed} {
		records[i] = s.Take(consumers[i], 10)
		hang.running.Go(func() {
			pprof.Do(s.T.Context(), pprof.Labels("tenant", groups[i]), func(ctx context.Context) {
				for _, r := range records[i] {
					work := succeed
					if r.Offset == int64(3+i) {
						work = handle
					}
					_ = consumers[i].Process(ctx, []Record{r}, work) // None of them fails.
				}
				_ = consumers[i].Commit(ctx) // It may come as the test ends.
			})
		})
	}
	for i, function := range []string{"InDatabase", "InCache"} {
		log.Await(s.T, "group", groups[i], "problem", "handler", "state", "critical")
		for _, line := range log.Lines("group", groups[i], "problem", "handler") {
			s.hasPlace(line, placeOf(groups[i], tp, int64(3+i)))
			s.BlockedIn(line, function)
			assert.Less(s.T, len(line["stack"]), 8000)
		}
	}
	var profile bytes.Buffer
	require.NoError(s.T, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	assert.Regexp(s.T, `# labels: \{"tenant":"`+groups[0]+`"\}\n#\s+\S+\s+\S+InDatabase`, profile.String(), "the application's labels are as it set them")

	hang.Release()
	s.hasPlace(log.Await(s.T, "group", groups[0], "problem", "handler", "state", "ended"), placeOf(groups[0], tp, 3))
	if testkit.OnFakeClock() { // On the real one, a profile of so many goroutines can outlast the short limit's warning.
		assert.Len(s.T, log.Lines("group", groups[0], "problem", "handler"), 3)
	}
	assert.Empty(s.T, log.Lines("group", groups[2], "problem", "handler"))
	assert.NotContains(s.T, fmt.Sprint(log.Lines()), "123456789", "a record's value")
}

func retryIsLogged(s *Scene) {
	tp, log := s.Log(5), new(testkit.Log)
	cfg := s.Config(tp)
	cfg.Options = s.Logging(log)
	c := s.Open(cfg)
	records := s.Take(c, 5)
	testkit.Eventually(s.T, func(t *assert.CollectT) {
		require.Error(t, c.Process(s.Context(), records[2:3], func() error { return errors.New("no such customer\x1b[2J") }))
		require.NotEmpty(t, log.Lines("problem", "retry"))
	})
	line := log.Lines("problem", "retry")[0]
	s.hasPlace(line, placeOf(s.Group, tp, 2))
	assert.Equal(s.T, `no such customer\x1b[2J`, line["error"])
}

func panicIsLogged(s *Scene) {
	tp, log := s.Log(5), new(testkit.Log)
	cfg := s.Config(tp)
	cfg.Options = s.Options(log.Option())
	c := s.Open(cfg)
	records := s.Take(c, 5)
	for i, batch := range [][]Record{records[1:2], records[2:]} {
		assert.PanicsWithValue(s.T, "123456789", func() { _ = c.Process(s.Context(), batch, func() error { panic("123456789") }) })
		lines := log.Lines("problem", "panic")
		require.Len(s.T, lines, i+1, "it is written before the panic passes on")
		s.hasPlace(lines[i], placeOf(s.Group, tp, batch[0].Offset))
		assert.Regexp(s.T, `^cases_evidence\.go:\d+, in suite\.panicIsLogged`, lines[i]["line"])
	}
	assert.NotContains(s.T, fmt.Sprint(log.Lines()), "123456789", "a panic's value may quote the record")
}

func callbackIsLogged(s *Scene) {
	log, cfg, blocked := new(testkit.Log), s.Config(s.Log(0)), make(chan *Hang, 1)
	hangOf := sync.OnceValue(func() *Hang { return <-blocked })
	cfg.Options, cfg.OnCallback = s.Logging(log), func(string, int) { _ = hangOf().InDatabase() }
	c := s.Open(cfg)
	hang := s.NewHang()
	blocked <- hang
	hang.running.Go(func() { // On confluent only a poll runs the callback.
		for ticks := time.Tick(brief()); len(log.Lines("problem", "callback")) == 0 && s.T.Context().Err() == nil; <-ticks {
			c.Attend()
		}
	})
	s.BlockedIn(log.Await(s.T, "problem", "callback"), "InDatabase")
}

// loopHangs has a second consumer in the same loop, which has nothing to read.
func loopHangs(s *Scene) {
	log := new(testkit.Log)
	var consumers []Consumer
	for _, records := range []int{1000, 0} {
		cfg := s.Config(s.Log(records))
		cfg.Group, cfg.Options = fmt.Sprint(s.Group, "-", records), s.Logging(log)
		consumers = append(consumers, s.Open(cfg))
	}
	hang := s.NewHang()
	for _, c := range consumers {
		hang.running.Go(func() {
			for s.T.Context().Err() == nil {
				if len(c.Poll(s.T.Context(), 1)) > 0 {
					_ = hang.InDatabase()
				}
			}
		})
	}
	testkit.Eventually(s.T, func(t *assert.CollectT) { // Before its first poll, a loop has no stack to find.
		require.True(t, slices.ContainsFunc(log.Lines("problem", "poll", "group", s.Group+"-1000"), func(l testkit.Line) bool { return l["offset"] != "" }))
	})
	lines := log.Lines("problem", "poll", "group", s.Group+"-1000")
	s.BlockedIn(lines[len(lines)-1], "InDatabase")
}

func refusalIsLogged(s *Scene) {
	tp, log := s.Log(5), new(testkit.Log)
	s.Commit(s.Group, tp, 0)
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Count: -1, Err: kerr.OffsetMetadataTooLarge})
	cfg := s.Config(tp)
	cfg.Options = s.Logging(log)
	c := s.Open(cfg)
	s.Take(c, 5)
	testkit.Eventually(s.T, func(t *assert.CollectT) {
		_ = c.CommitAt(s.Context(), tp, 5)
		require.NotEmpty(t, log.Lines("problem", "commit_refused"))
	})
	assert.Regexp(s.T, "(?i)metadata.*too.large", log.Lines("problem", "commit_refused")[0]["error"])
}

func failedSendIsLogged(s *Scene, kind ProducerKind) {
	tp, log := s.Log(0), new(testkit.Log)
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Count: -1, Err: kerr.InvalidTimestamp})
	p, _ := s.OpenProducer(kind, ProducerConfig{Options: s.Logging(log), OnResult: func(Result) {}})
	testkit.Eventually(s.T, func(t *assert.CollectT) {
		p.Send(Outputs(tp, 5)...)
		require.NotEmpty(t, log.Lines("topic", tp.Topic))
	})
	assert.Regexp(s.T, "(?i)timestamp", log.Lines("topic", tp.Topic)[0]["error"])
	assert.NotContains(s.T, fmt.Sprint(log.Lines()), string(Outputs(tp, 1)[0].Value), "a record's value")
}

// resultHangs has a second producer with the same code, which is idle.
func resultHangs(s *Scene, kind ProducerKind) {
	tp, log, blocked := s.Log(0), new(testkit.Log), make(chan *Hang, 1)
	hangOf := sync.OnceValue(func() *Hang { return <-blocked })
	s.OpenProducer(kind, ProducerConfig{OnResult: func(Result) {}})
	p, _ := s.OpenProducer(kind, ProducerConfig{Options: s.Logging(log), SmallBuffers: true, OnResult: func(Result) { _ = hangOf().InDatabase() }})
	hang := s.NewHang()
	blocked <- hang
	hang.running.Go(func() { p.Send(Outputs(tp, 40)...) })
	s.BlockedIn(log.Await(s.T, "problem", "handler"), "InDatabase")
}
