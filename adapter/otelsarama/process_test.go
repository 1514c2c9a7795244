package otelsarama_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/adapter/otelsarama"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/saramadriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

var errRefused = errors.New("refused")

func refuse(context.Context, *sarama.ConsumerMessage) error      { return errRefused }
func acceptAll(context.Context, []*sarama.ConsumerMessage) error { return nil }

func TestProcessFindsTheGroupByItsSession(t *testing.T) {
	for _, automatic := range []bool{true, false} {
		t.Run(fmt.Sprint("automatic commits ", automatic), func(t *testing.T) {
			s := newScene(t)
			tp, cfg := s.Log(4), saramadriver.Config(s.Config())
			cfg.Consumer.Offsets.AutoCommit.Enable = automatic
			ctx, endSession := context.WithCancel(t.Context())
			defer endSession()
			var first session
			var taken []*sarama.ConsumerMessage
			group := newGroup(s, cfg)
			defer group.Close()
			require.NoError(t, group.Consume(ctx, []string{tp.Topic}, saramadriver.Handler{
				OnSetup: func(own session) error { first = own; return nil },
				OnClaim: func(own session, c claim) error {
					defer endSession()
					assert.True(t, own == first, "an application may keep its state by session") //nolint:testifylint // Equal would compare deeply.
					for range 4 {
						taken = append(taken, <-c.Messages())
					}
					assert.Same(t, errRefused, otelsarama.Process(context.Background(), own, taken[0], refuse))
					return otelsarama.ProcessBatch(context.Background(), derived{own}, taken[1:3], acceptAll)
				},
			}))
			require.ErrorIs(t, first.Context().Err(), context.Canceled)
			require.NoError(t, otelsarama.ProcessBatch(t.Context(), first, taken[3:], acceptAll), "a worker may outlast its session")
			s.Now(suite.Of(semconv.ProcessTotal, 4).With(semconv.ClientID("app"), semconv.GroupID(s.Group)), suite.Of(semconv.FailedProcessTotal, 1))
		})
	}
}

// mockSession is what a test of the application's own handler gives it.
type mockSession struct{ session }

func (mockSession) Context() context.Context { return context.Background() }

// toldUnmeasured is for the whole run, since the process is told only once.
var toldUnmeasured = testkit.AllowErrors("not from this package")

func TestProcessOnlyCallsTheHandlerForASessionOrConsumerThatIsNotOurs(t *testing.T) {
	message := new(sarama.ConsumerMessage)
	assert.Same(t, errRefused, otelsarama.Process(t.Context(), mockSession{}, message, refuse))
	assert.Same(t, errRefused, otelsarama.Process(t.Context(), nil, message, refuse))
	assert.Same(t, errRefused, otelsarama.ProcessorOf(struct{ sarama.Consumer }{}).Process(t.Context(), message, refuse))
	assert.Same(t, errRefused, otelsarama.ProcessBatch(t.Context(), mockSession{}, nil, func(context.Context, []*sarama.ConsumerMessage) error { return errRefused }))
	assert.Len(t, toldUnmeasured.Containing(), 1)
}
