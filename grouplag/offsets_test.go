package grouplag

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/semconv"
)

const maxAge = 30 * time.Second

// offsets has each commit and end, as in "app orders/0: 60 of 100".
func (s *scene) offsets() (all []string) {
	for g := range instrument.Offsets(s.watcher.set.Config.Provider, maxAge) {
		for _, topic := range g.Topics {
			for _, p := range topic.Partitions {
				all = append(all, fmt.Sprintf("%s %s/%d: %v of %v", g.Group, topic.Topic, p.Partition, p.Commit, p.End))
			}
		}
	}
	return all
}

func TestOffsetsAreAsTheBrokersGaveThem(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.addTopic("orders", 1, 1, 1, 1).logs[1].start = 50
		s.addTopic("unread", 1)
		s.addGroup("app", on("orders", 60, 10, end+7)).join(1, "orders", "unread")
		s.addGroup("queue", on("orders", 60)).protocol = semconv.ProtocolShare
		s.watch()
		assert.Equal(t, []string{"app orders/0: 60 of 100", "app orders/1: 10 of 100", "app orders/2: 107 of 100", "app orders/3: unknown of 100"}, s.offsets())
	})
}

func TestACommitIsNeverComparedWithAnEarlierEnd(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		app, orders := s.addApp()
		s.watch()
		s.expectErrors("refused")
		s.upset("Bounds", fails(errRefused))
		s.change(func() {
			orders.logs[0].write(50, 0)
			app.commit(on("orders", 140))
		})
		s.rounds(1)
		assert.Equal(t, []string{"app orders/0: 60 of 100"}, s.offsets())
		s.rounds(4)
		assert.Equal(t, []string{"app orders/0: 140 of unknown"}, s.offsets())
		s.mend()
		s.rounds(1)
		assert.Equal(t, []string{"app orders/0: 140 of 150"}, s.offsets())
	})
}

func TestOffsetsEndWhenTheyAreOld(t *testing.T) {
	for task, left := range map[string][]string{"Bounds": {"app orders/0: 60 of unknown"}, "Commits": nil, "List": nil} {
		inScene(t, func(t *testing.T, s *scene) {
			s.addApp()
			s.watch()
			s.expectErrors("refused")
			s.upset(task, fails(errRefused))
			s.rounds(maxAge/interval - 1)
			assert.Equal(t, []string{"app orders/0: 60 of 100"}, s.offsets(), task)
			s.rounds(2)
			assert.Equal(t, left, s.offsets(), task)
		})
	}
}
