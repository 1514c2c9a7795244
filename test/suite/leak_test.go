//go:build synctests

package suite_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// complaints takes the place of a test that is meant to fail.
type complaints struct{ text string }

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

// connectsAnew is a wrapper with a fault: it makes a new connection in every refresh, and may leave it open.
func connectsAnew(t *testing.T, closes bool) suite.Adapter {
	adapter := kgodriver.Adapter()
	open := adapter.Open
	adapter.Open = func(cfg suite.Config) (suite.Consumer, error) {
		var refreshing sync.WaitGroup
		t.Cleanup(refreshing.Wait)
		refreshing.Go(func() {
			for ; t.Context().Err() == nil; time.Sleep(suite.Refresh()) {
				client, err := kgo.NewClient(append(suite.ConnectionOptionsFrom(cfg.Host, cfg.Brokers, nil), kgo.ConnIdleTimeout(15*time.Minute))...)
				if assert.NoError(t, err) {
					defer client.Close()
					assert.NoError(t, client.Ping(context.Background()))
					if closes {
						client.Close()
					}
				}
			}
		})
		return open(cfg)
	}
	return adapter
}

func TestTheCountOfConnectionsFindsAPlantedLeak(t *testing.T) {
	count := func(adapter func(*testing.T) suite.Adapter) (found complaints) {
		testkit.Bubble(t, func(t *testing.T) {
			suite.CountConnections(&found, suite.NewScene(t, adapter(t), suite.StartFake(t, suite.Setup{Brokers: 6})))
		})
		return found
	}
	assert.Empty(t, count(func(*testing.T) suite.Adapter { return kgodriver.Adapter() }).text)

	churns := count(func(t *testing.T) suite.Adapter { return connectsAnew(t, true) }).text
	assert.Contains(t, churns, "new connections")
	assert.NotContains(t, churns, "open connections")

	leaks := count(func(t *testing.T) suite.Adapter { return connectsAnew(t, false) }).text
	assert.Contains(t, leaks, "new connections")
	assert.Contains(t, leaks, "open connections")
}
