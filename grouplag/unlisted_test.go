package grouplag

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/semconv"
)

// appDiesUnlisted has a cluster that drops app from its listing in the next round.
func (s *scene) appDiesUnlisted() *fakeGroup {
	s.brokers, s.hidesEmpty = []int32{1, 2}, true
	app, _ := s.addApp()
	app.join(2, "orders")
	s.watch()
	s.change(app.leave)
	return app
}

func TestAGroupThatIsNoLongerListedIsKeptWhileItHasCommits(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app := s.appDiesUnlisted()
		for range 130 {
			s.rounds(1)
			assert.Equal(t, series{"app orders/0": 40}, s.lags())
			assert.Equal(t, series{"app": 0}, s.members())
		}
		assert.Equal(t, series{"app Empty": 1}, s.read(semconv.GroupInState))
		assert.Equal(t, series{"app orders": 650}, s.read(semconv.GroupStalledTime))
		assert.Equal(t, []float64{2}, s.reader.Collect().Find(semconv.ProblemLevel, semconv.ProblemKey.String("down")).Values())
		assert.Equal(t, series{"broker 1": 0, "broker 2": 0}, s.ages())

		s.change(func() { app.join(3, "orders") })
		s.rounds(1)
		assert.Equal(t, series{"app": 3}, s.members())

		s.change(app.leave)
		s.rounds(1)
		s.change(func() { app.commit() })
		s.rounds(1)
		assert.Empty(t, s.lags())
		assert.Empty(t, s.members())
	})
}

func TestAnUnlistedGroupOutlastsLookUpsThatFail(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.expectErrors("refused")
		s.appDiesUnlisted()
		s.upset("Commits", fails(errRefused))
		s.rounds(2)
		assert.Equal(t, series{"app orders/0": 40}, s.lags())

		s.mend()
		s.rounds(1)
		s.upset("Commits", fails(errRefused))
		s.rounds(200)
		assert.Equal(t, series{"app orders/0": 40}, s.lags())
		assert.Equal(t, series{"broker 1": 1000, "broker 2": 0}, s.ages())
	})
}

func TestAnUnlistedGroupIsFollowedToAnotherCoordinator(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app := s.appDiesUnlisted()
		s.rounds(1)
		s.change(func() { app.coordinator = 2 })
		s.skip(1)
		s.rounds(1)
		assert.Equal(t, []string{"15s Commits 2 app"}, s.asked("Commits"))
		assert.Equal(t, series{"app orders": 15}, s.read(semconv.GroupStalledTime))

		s.change(func() { app.coordinator, s.brokers = 1, []int32{1} })
		s.rounds(130)
		assert.Equal(t, series{"app orders/0": 40}, s.lags())
		assert.Equal(t, series{"broker 1": 0}, s.ages())
	})
}

func TestAGroupThatIsNamedIsFoundWithoutAListing(t *testing.T) {
	for name, option := range map[string]otelkafka.Option{
		"to be included": IncludeGroups("app|later"), "for its limits": ForGroups("(app|later)", otelkafka.WithStuckAfter(interval*100)),
	} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(t *testing.T, s *scene) {
				s.brokers, s.hidesEmpty = []int32{1, 2}, true
				app, _ := s.addApp()
				app.coordinator = 2
				s.addGroup("stranger", on("orders", 1))
				s.watch(option)
				assert.Equal(t, series{"app orders/0": 40}, s.lags())
				assert.Equal(t, series{"app": 0}, s.members())
				assert.Equal(t, series{"app Empty": 1}, s.read(semconv.GroupInState))

				s.addGroup("later", on("orders", 90))
				s.rounds(describeRounds)
				assert.Equal(t, series{"app orders/0": 40, "later orders/0": 10}, s.lags())
			})
		})
	}
}

func TestTheNamesThatAPatternSpellsOut(t *testing.T) {
	for pattern, names := range map[string][]string{
		`billing`: {"billing"}, `^com.shop\.a$`: {"com.shop.a"}, `bill(ing|s)-(eu|us)`: {"billing-eu", "billing-us", "bills-eu", "bills-us"},
		`a[12]|b?`: {"a1", "a2", "b"}, `billing-.*|audit`: {"audit"}, `x\d\d\d`: nil, `[^a]`: nil, `excluded`: nil,
	} {
		cfg := config.Config{Groups: config.Patterns{Include: []string{pattern}, Exclude: []string{"excluded"}}}
		watched, err := cfg.Groups.Compile("groups")
		require.NoError(t, err)
		assert.ElementsMatch(t, names, namedGroups(&cfg, &watched), pattern)
	}
}
