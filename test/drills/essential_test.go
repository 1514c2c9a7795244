//go:build synctests

package drills_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/otelkafka/views"
	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// byChance matches what no seed decides in a page's text: a member's id, which partition came first, and the seconds of a wait.
var byChance = regexp.MustCompile(`kgo-[0-9a-f]{32}|/\d\b| \d+s\b`)

// TestEssentialViewPagesTheSame plays incidents with and without views.Essential, which the watcher has too.
// The same alerts must fire at the same evaluations, and the page must have the same text. With -short it plays one.
func TestEssentialViewPagesTheSame(t *testing.T) {
	const rules = "../../deploy/alerts.yaml"
	names := []string{
		"a record blocks the handler",
		"output is blocked and the loop goes on",
		"the handler fails for all of its records, until it is mended",
		"a slow database makes records later than the maximum delay",
		"retention has passed the group while it was stopped",
		"the service is killed",
	}
	if testing.Short() {
		names = names[:1]
	}
	adapter := kgodriver.Adapter()
	all := drills.All(adapter)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Both plays are in one test, and so have the same names and delays.
			play := func(drill drills.Drill) (_ drills.History, text string, series int) {
				var recording *drills.Recording
				var outcome drills.Outcome
				testkit.Bubble(t, func(t *testing.T) {
					recording = drills.NewRecording(t)
					outcome = drills.Run(t, drill, adapter, suite.StartFake(t, drill.Setup), recording)
				})
				played := recording.Play(drill.Paths(adapter)[0])
				history := drills.Evaluate(t, rules, played, outcome.End)
				require.Empty(t, drill.Judge(outcome, history))
				texts := drills.Descriptions(t, rules, played, drill.Page, history.Pages().Firing()[0].From)
				require.Len(t, texts, 1)
				return history, byChance.ReplaceAllString(texts[0], "?"), len(played)
			}
			i := slices.IndexFunc(all, func(d drills.Drill) bool { return d.Name == name })
			require.NotEqual(t, -1, i)
			drill := all[i]
			history, text, series := play(drill)
			drill.View, drill.WatcherView = views.Essential(), views.Essential()
			viewedHistory, viewedText, viewedSeries := play(drill)

			assert.Equal(t, history.String(), viewedHistory.String())
			assert.Equal(t, text, viewedText)
			assert.Less(t, viewedSeries, series)
		})
	}
}
