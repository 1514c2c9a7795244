//go:build cgo

package otelconfluent

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

func TestAnAnswerAboutTopicsIsPassedOnAtOnce(t *testing.T) {
	const never = time.Hour
	answerAfter := func(delay time.Duration, name string) topicsRequest {
		return func(ctx context.Context) ([]fetch.Topic, error) {
			select {
			case <-time.After(delay):
				return []fetch.Topic{{Name: name}}, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	for name, c := range map[string]struct {
		controller, other, took time.Duration
		want                    []fetch.Topic
	}{
		"the controller is slow, and the others hang": {time.Second, never, time.Second, []fetch.Topic{{Name: "controller"}}},
		"the controller hangs":                        {never, time.Second, controllerPatience + time.Second, []fetch.Topic{{Name: "other"}}},
		"all hang":                                    {never, never, lookup.Deadline, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), lookup.Deadline)
				defer cancel()
				began := time.Now()
				topics, err := preferController(ctx, answerAfter(c.controller, "controller"), answerAfter(c.other, "other"))
				assert.Equal(t, c.want, topics)
				assert.Equal(t, c.want == nil, err != nil)
				assert.Equal(t, c.took, time.Since(began))
				<-ctx.Done() // The request that has lost runs until then.
			})
		})
	}
}
