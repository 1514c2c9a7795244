package grouplag

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestPatternsMatchWholeNamesAndAnExclusionWins(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		for _, name := range []string{"orders", "orders-retry", "users"} {
			s.addTopic(name, 1)
		}
		for _, id := range []string{"billing", "billing-eu", "billing-test", "audit", "old-audit"} {
			s.addGroup(id, on("orders", 60), on("orders-retry", 70), on("users", 80))
		}
		s.watch(IncludeGroups("billing-.*"), IncludeGroups("x|audit"), ExcludeGroups(".*-test"), IncludeTopics("orders.*"), ExcludeTopics(".*-retry"))
		assert.Equal(t, series{"audit orders/0": 40, "billing-eu orders/0": 40}, s.lags())
		assert.Equal(t, series{"audit": 0, "billing-eu": 0}, s.members())
		assert.Equal(t, []string{"0s Commits 1 audit billing-eu", "0s Bounds 1 orders/0", "0s Commits 1 x"}, s.asked("Commits", "Bounds"), "once for both groups")
	})
}

// refusingProvider gives meters that take no callback.
type refusingProvider struct{ noop.MeterProvider }

func (refusingProvider) Meter(string, ...metric.MeterOption) metric.Meter { return refusingMeter{} }

type refusingMeter struct{ noop.Meter }

func (refusingMeter) RegisterCallback(metric.Callback, ...metric.Observable) (metric.Registration, error) {
	return nil, errRefused
}

func TestOptionsThatANewWatcherRefuses(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		for cause, option := range map[string]otelkafka.Option{
			`the pattern "*" for groups`:     IncludeGroups("*"),
			`the pattern "a)|(b" for topics`: ExcludeTopics("a)|(b"),
			"needs an interval above 0":      otelkafka.WithRefreshInterval(0),
			"grouplag: WithRefreshInterval":  otelkafka.WithRefreshInterval(-time.Second),
			"create instruments: refused":    otelkafka.WithMeterProvider(refusingProvider{}),
		} {
			watcher, err := NewWatcher(s.source, s.reader.Option(), option)
			require.ErrorContains(t, err, cause)
			assert.Nil(t, watcher)
		}
		s.rounds(1)
		assert.Empty(t, s.asked())
	})
}

func TestASourceThatLacksARequiredFunction(t *testing.T) {
	for _, remove := range []func(*Source){
		func(s *Source) { s.Metadata = nil },
		func(s *Source) { s.List = nil },
		func(s *Source) { s.Commits = nil },
		func(s *Source) { s.Bounds = nil },
	} {
		source := new(fakeCluster).source()
		remove(&source)
		_, err := NewWatcher(source)
		require.EqualError(t, err, "grouplag: the source needs Metadata, List, Commits and Bounds")
	}
}

func TestASourceWithOnlyTheRequiredFunctions(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.source = Source{Metadata: s.metadata, List: s.list, Commits: s.commits, Bounds: s.bounds}
		app, _ := s.addApp()
		app.join(2, "orders")
		s.watch()
		assert.Equal(t, series{"app orders/0": 40}, s.lags())
		assert.Equal(t, series{"app Stable": 1}, s.read(semconv.GroupInState))
		assert.Empty(t, s.members())
		assert.Empty(t, s.read(semconv.GroupLagTime))
		assert.Empty(t, s.read(semconv.GroupLeadTime))
	})
}

func TestNothingIsAskedForAProviderWithoutAReader(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.start(otelkafka.WithMeterProvider(sdkmetric.NewMeterProvider()))
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, errRefused)
		defer cancel()
		require.ErrorIs(t, s.watcher.Wait(ctx), errRefused)
		assert.Empty(t, s.asked())

		require.NoError(t, s.watcher.Close())
		assert.EqualError(t, s.wait(), "grouplag: the watcher is closed")
	})
}

func TestWaitGivesAllThatFailedInTheFirstRound(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors("refused")
		s.brokers = []int32{1, 2}
		s.addApp()
		s.upset("List 2", fails(errRefused))
		s.upset("Bounds", fails(errRefused))
		s.start()
		const both = "list groups at broker 2: refused\nlook up offsets at broker 1: refused"
		require.EqualError(t, s.wait(), both)

		s.mend()
		s.rounds(1)
		assert.EqualError(t, s.wait(), both, "whatever later rounds find")
	})
}

func TestClosingTwiceDuringALookUp(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		var closes int
		s.source.Close = func() { closes++ }
		s.addApp()
		s.watch()
		ended := make(chan error, 1)
		s.upset("Commits", func(ctx context.Context) error {
			ended <- hangs(ctx)
			return ctx.Err()
		})
		s.skip(1)

		require.NoError(t, s.watcher.Close())
		require.NoError(t, s.watcher.Close())
		require.ErrorIs(t, <-ended, context.Canceled)
		s.rounds(3)
		assert.Equal(t, 1, closes)
		assert.Empty(t, s.asked())
		assert.Empty(t, testkit.Measured(s.reader.Collect()))
	})
}
