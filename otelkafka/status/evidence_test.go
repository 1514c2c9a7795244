package status_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/status"
	"github.com/kafkaotel/kafka-otel/process"
	"github.com/kafkaotel/kafka-otel/raftctl"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func record(partition int32, offset int64) process.Record {
	return process.Record{Topic: "orders", Partition: partition, Offset: offset, HasOffset: true}
}

func chargeCard(ctx context.Context) error { <-ctx.Done(); return nil }

const charging = `^evidence_test\.go:\d+, in status_test\.chargeCard$`

// hang has a handler hang on a record, until cure or the end of the test.
func (s *service) hang(records *process.Tracker, r process.Record) (cure func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	go func() { assert.NoError(s.t, records.Do(ctx, r, chargeCard)) }()
	synctest.Wait()
	return func() { cancel(); synctest.Wait() }
}

// pass lets the decisions of that time be made and written.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func states(lines []testkit.Line) (all []string) {
	for _, line := range lines {
		all = append(all, line["level"]+" "+line["state"]+" "+line["offset"])
	}
	return all
}

func TestAHangFromBeginningToEnd(t *testing.T) {
	scene(t, "is written with nobody looking, and then shown", func(t *testing.T, s *service) {
		log, began := new(testkit.Log), time.Now()
		cure := s.hang(s.processor(log.Option()), record(2, 41))
		pass(59 * time.Second)
		assert.Empty(t, log.Lines())
		pass(time.Second)
		require.Len(t, log.Lines(), 1)
		first := log.Lines()[0]
		assert.Equal(t, testkit.Line{
			"level": "WARN", "msg": "kafka-otel: orders/2: a record has been in process for 60 s", "problem": "handler", "state": "warning",
			"client": "app", "group": "billing", "topic": "orders", "partition": "2", "offset": "41", "since": began.Round(0).String(),
			"line": first["line"], "stack": first["stack"], "next": first["next"],
		}, first)
		assert.Regexp(t, charging, first["line"])

		pass(6 * time.Minute)
		p := s.read().Problems[0]
		assert.Equal(t, []string{"billing", "orders/2, offset 41", first["line"], first["stack"], first["next"]}, []string{*p.Group, p.Place(), p.Line, p.Stack, p.Next})
		assert.True(t, p.Since.Equal(began) && p.StackTime.Equal(began.Add(5*time.Minute)), "since %v, with the stack of %v", p.Since, p.StackTime)
		assert.Equal(t, `kafka-consumer-groups.sh --bootstrap-server "$BROKERS" --group billing --topic orders:2 --reset-offsets --to-offset 42 --execute`, p.Skip)
		for _, text := range []string{"orders/2, offset 41", p.Line, "--to-offset 42", "give that call a deadline"} {
			assert.Contains(t, section(t, s.get("/").Body.String(), "problems"), text)
		}

		cure()
		pass(5 * time.Second)
		assert.Equal(t, []string{"WARN warning 41", "ERROR critical 41", "INFO ended 41"}, states(log.Lines()))
		r := s.read()
		require.Len(t, r.Ended, 1)
		assert.Empty(t, r.Problems)
		assert.Equal(t, []string{p.Line, "", ""}, []string{r.Ended[0].Line, r.Ended[0].Next, r.Ended[0].Skip})
		assert.Contains(t, section(t, s.get("/").Body.String(), "ended"), "after 7 min")
		pass(time.Hour + time.Second)
		assert.Empty(t, s.read().Ended)
		assert.Len(t, log.Lines(), 3)
	})
	scene(t, "goes to the default logger", func(t *testing.T, s *service) {
		var text strings.Builder
		defer slog.SetDefault(slog.Default())
		records := s.processor(otelkafka.WithLogger(nil))
		slog.SetDefault(slog.New(slog.NewTextHandler(&text, nil)))
		s.hang(records, record(2, 41))
		pass(time.Minute)
		assert.Regexp(t, `^[^\n]* problem=handler .* offset=41 .*chargeCard[^\n]*\n$`, text.String())
	})
	scene(t, "the next record that hangs has its own lines", func(t *testing.T, s *service) {
		log := new(testkit.Log)
		records := s.processor(log.Option())
		cure := s.hang(records, record(2, 41))
		pass(time.Minute)
		s.hang(records, record(3, 7))
		pass(2 * time.Minute)
		cure()
		pass(5 * time.Second)
		assert.Equal(t, []string{"WARN warning 41", "INFO ended 41", "WARN warning 7"}, states(log.Lines()))
	})
	scene(t, "a healthy service writes nothing", func(t *testing.T, s *service) {
		log := new(testkit.Log)
		records := s.processor(log.Option())
		s.staysHealthy(func(n int64) {
			assert.NoError(t, records.Do(t.Context(), record(0, n), func(context.Context) error { return nil }))
		})
		assert.Empty(t, log.Lines())
	})
}

func TestCodeThatWeDoNotCall(t *testing.T) {
	scene(t, "between Begin and End", func(t *testing.T, s *service) {
		records := s.processor()
		go func() {
			ctx, work := records.Begin(t.Context(), record(0, 1))
			work.End(chargeCard(ctx))
		}()
		pass(time.Minute)
		assert.Regexp(t, charging, s.read().Problems[0].Line)
	})
	scene(t, "in a controller's event", func(t *testing.T, s *service) {
		loop := closing(t, testkit.Must(raftctl.NewLoop(s.options()...))(t))
		go func() {
			defer loop.Begin(t.Context(), time.Now()).End()
			_ = chargeCard(t.Context())
		}()
		pass(time.Minute)
		assert.Regexp(t, charging, s.read().Problems[0].Line)
	})
	scene(t, "a goroutine that has ended has no stack", func(t *testing.T, s *service) {
		records := s.processor()
		go records.Begin(t.Context(), record(0, 1))
		go func() { _ = chargeCard(t.Context()) }()
		pass(time.Minute)
		assert.Empty(t, s.read().Problems[0].Stack)
	})
}

func TestSkippingIsOfferedOnlyForOneRecord(t *testing.T) {
	scene(t, "not in a batch", func(t *testing.T, s *service) {
		records := s.processor()
		go func() { _ = records.DoBatch(t.Context(), []process.Record{record(0, 5), record(0, 6)}, chargeCard) }()
		pass(time.Minute)
		p := s.read().Problems[0]
		assert.Regexp(t, charging, p.Line)
		assert.Empty(t, p.Skip)
	})
	scene(t, "not past an earlier one that is in process", func(t *testing.T, s *service) {
		records := s.processor()
		s.hang(records, record(0, 6))
		pass(50 * time.Second)
		s.hang(records, record(0, 5))
		pass(10 * time.Second)
		p := s.read().Problems[0]
		assert.Equal(t, []string{"orders/0, offset 6", ""}, []string{p.Place(), p.Skip})
	})
}

type brokenError struct{ text *string }

func (e brokenError) Error() string { return *e.text }

func TestErrors(t *testing.T) {
	retry := func(s *service, log *testkit.Log, err error) {
		records := s.processor(log.Option())
		for range 8 {
			_ = records.Do(s.t.Context(), record(0, 9), func(context.Context) error { return err })
			_ = records.Do(s.t.Context(), record(1, time.Now().Unix()), func(context.Context) error { return errors.New("of another record") })
			pass(10 * time.Second)
		}
	}
	scene(t, "are cut, and stay text", func(t *testing.T, s *service) {
		log := new(testkit.Log)
		retry(s, log, errors.New("<script>\n\x1b\u202e\xff"+strings.Repeat("é", 100_000)))
		want := `<script>\n\x1b\u202e` + "\uFFFD" + strings.Repeat("é", 489) + "…"
		assert.Equal(t, want, log.Lines("problem", "retry")[0]["error"])
		problems := s.read().Problems
		assert.Equal(t, want, problems[len(problems)-1].Error)
		page := s.get("/").Body.String()
		assert.Contains(t, page, `&lt;script&gt;\n\x1b\u202e`)
		assert.Equal(t, 1, strings.Count(page, "<script"))
	})
	scene(t, "may panic", func(t *testing.T, s *service) {
		log := new(testkit.Log)
		retry(s, log, brokenError{})
		assert.Equal(t, "(its Error method panics)", log.Lines("problem", "retry")[0]["error"])
	})
	scene(t, "are not in the health check, and count only for their own record", func(t *testing.T, s *service) {
		for offset, want := range map[int64]string{9: "the password is hunter2", 10: ""} {
			records := s.processor()
			_ = records.Do(t.Context(), record(0, 9), func(context.Context) error { return errors.New("the password is hunter2") })
			cure := s.hang(records, record(0, offset))
			pass(5 * time.Minute)
			assert.Equal(t, want, s.read().Problems[0].Error)
			s.unhealthy("orders/0: a record has been in process for 5 min")
			cure()
			require.NoError(t, records.Close())
		}
	})
	scene(t, "say why the cluster is silent", func(t *testing.T, s *service) {
		s.consumer(1)
		s.down.Store(true)
		pass(2 * time.Minute)
		assert.Contains(t, s.read().Problems[0].Error, errDown.Error())
	})
}

func TestTheLogCallsAProblemOverOnlyIfItIs(t *testing.T) {
	for want, closes := range map[string]bool{"this has ended: ": false, "this is no longer followed, and may not be over: ": true} {
		scene(t, want, func(t *testing.T, s *service) {
			log := new(testkit.Log)
			records := s.processor(log.Option())
			cure := s.hang(records, record(2, 41))
			pass(2 * time.Minute)
			if closes {
				require.NoError(t, records.Close())
			} else {
				cure()
			}
			pass(time.Minute)
			assert.Contains(t, log.Lines("state", "ended")[0]["msg"], "kafka-otel: "+want+"orders/2")
		})
	}
}

func TestTheLogComesBeforeTheProbeFails(t *testing.T) {
	// probe asks as Kubernetes does, and returns how long after the limit the first 503 came.
	probe := func(s *service, limit time.Duration, log *testkit.Log) time.Duration {
		s.hang(s.processor(log.Option()), record(2, 41))
		s.healthy()
		time.Sleep(limit)
		for critical := time.Now(); ; time.Sleep(100 * time.Millisecond) {
			asked := time.Now()
			code := s.get("/healthz").Code
			require.Less(s.t, time.Since(asked), time.Second)
			if code == http.StatusServiceUnavailable {
				return time.Since(critical).Round(time.Second)
			}
		}
	}
	scene(t, "with a slow logger", func(t *testing.T, s *service) {
		log := &testkit.Log{Before: func() { time.Sleep(4 * time.Second) }}
		assert.Equal(t, 4*time.Second, probe(s, 5*time.Minute, log))
		assert.Len(t, log.Lines("restart", "true"), 1)
		log.Before = nil
	})
	scene(t, "unless the logger is stuck too, which costs the page nothing", func(t *testing.T, s *service) {
		assert.Equal(t, 10*time.Second, probe(s, 5*time.Minute, &testkit.Log{Before: func() { <-t.Context().Done() }}).Truncate(2*time.Second))
		assert.Regexp(t, charging, s.read().Problems[0].Line)
	})
	t.Run("with a limit of the page's own", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			log := new(testkit.Log)
			probe(newService(t, status.New(status.WithStuckAfter(30*time.Second))), 30*time.Second, log)
			assert.Equal(t, []string{"ERROR critical 41"}, states(log.Lines()))
			assert.Regexp(t, charging, log.Lines()[0]["line"])
		})
	})
	scene(t, "with a logger that panics", func(t *testing.T, s *service) {
		reported := testkit.ExpectErrors(t, "write to the log: panic: a bug")
		assert.Zero(t, probe(s, 5*time.Minute, &testkit.Log{Before: func() { panic("a bug") }}))
		assert.NotEmpty(t, reported.Containing())
		t.Cleanup(func() { testkit.AllowErrors("write to the log: panic: a bug") }) // Its end is written at Close.
	})
}

func TestManyProblemsWriteFewLines(t *testing.T) {
	scene(t, "a thousand partitions", func(t *testing.T, s *service) {
		log := new(testkit.Log)
		records := s.processor(log.Option())
		for partition := range int32(1000) {
			records.Begin(t.Context(), record(999-partition, 1))
			time.Sleep(50 * time.Millisecond)
		}
		pass(5 * time.Minute)
		assert.Equal(t, []string{"WARN warning 1", "ERROR critical 1"}, states(log.Lines()))
		assert.Equal(t, 999, s.read().Problems[0].More)
	})
	scene(t, "a hundred clients", func(t *testing.T, s *service) {
		log := new(testkit.Log)
		option := log.Option()
		var cures []func()
		for i := range 100 {
			cures = append(cures, s.hang(s.processor(option, otelkafka.WithClientID(fmt.Sprint("app", i))), record(0, 1)))
		}
		pass(5 * time.Minute)
		for _, cure := range cures {
			cure()
		}
		pass(2 * time.Minute)
		for _, state := range []string{"warning", "critical", "ended"} {
			lines := log.Lines("state", state)
			require.Len(t, lines, 11, state)
			assert.Equal(t, testkit.Line{"msg": "kafka-otel: 90 more problems of this kind, not listed", "more": "90"}, lines[10].Only("msg", "more"))
		}
		assert.Len(t, s.read().Ended, 20)
	})
	scene(t, "a panic at every record, which the program recovers from", func(t *testing.T, s *service) {
		log := new(testkit.Log)
		records := s.processor(log.Option())
		for offset := range int64(601) {
			assert.Panics(t, func() { _ = records.Do(t.Context(), record(0, offset), func(context.Context) error { panic("a bug") }) })
			time.Sleep(100 * time.Millisecond)
		}
		lines := log.Lines("problem", "panic")
		require.Len(t, lines, 11)
		assert.Equal(t, testkit.Line{"offset": "600", "more": "590"}, lines[10].Only("offset", "more"))
	})
}

func TestPanics(t *testing.T) {
	scene(t, "pass on though the logger is stuck", func(t *testing.T, s *service) {
		records, began := s.processor((&testkit.Log{Before: func() { <-t.Context().Done() }}).Option()), time.Now()
		for range 3 {
			assert.PanicsWithValue(t, "a bug", func() { _ = records.Do(t.Context(), record(0, 1), func(context.Context) error { panic("a bug") }) })
		}
		assert.Equal(t, time.Second, time.Since(began))
	})
	scene(t, "are not a goroutine that exits", func(t *testing.T, s *service) {
		log := new(testkit.Log)
		records := s.processor(log.Option())
		go func() {
			_ = records.Do(t.Context(), record(0, 1), func(context.Context) error { runtime.Goexit(); return nil })
		}()
		synctest.Wait()
		assert.Empty(t, log.Lines())
	})
}

func TestOldValuesAreMarked(t *testing.T) {
	title := func(s *service) string {
		_, rest, _ := strings.Cut(s.get("/").Body.String(), "<title>")
		text, _, _ := strings.Cut(rest, "</title>")
		return text
	}
	scene(t, "after two missed rounds", func(t *testing.T, s *service) {
		s.consumer(1).BeginPoll()
		s.down.Store(true)
		pass(12 * time.Second)
		assert.Equal(t, "Nothing is wrong · shop", title(s))
		pass(time.Second)
		assert.Equal(t, "OLD (13 s) · Cannot tell now · shop", title(s))
		assert.Equal(t, &overview.Old{Seconds: 13, Text: "A broker has not answered app for 13 s, so lag and the times are up to that old."}, s.read().Old)
		assert.Contains(t, section(t, s.get("/").Body.String(), "partitions"), "13s old")
		s.down.Store(false)
		pass(5 * time.Second)
		assert.Equal(t, "Nothing is wrong · shop", title(s))
	})
	scene(t, "while a collection is blocked, which does not hold the verdict up", func(t *testing.T, s *service) {
		s.hang(s.processor(), record(2, 41))
		assert.Equal(t, "Nothing is wrong · shop", title(s))
		testkit.Must(s.provider.Meter("other").Int64ObservableGauge("other",
			metric.WithInt64Callback(func(context.Context, metric.Int64Observer) error { return chargeCard(t.Context()) })))(t)
		assert.Equal(t, "OLD (3 s) · Cannot tell now · shop", title(s))
		pass(5 * time.Minute)
		assert.Equal(t, "OLD (5 min) · Needs attention now · shop", title(s))
		var page struct{ Healthy *bool }
		require.NoError(t, json.Unmarshal(s.get("/status.json").Body.Bytes(), &page))
		assert.False(t, *page.Healthy)
		assert.Regexp(t, charging, s.read().Problems[0].Line)
	})
}
