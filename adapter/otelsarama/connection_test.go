package otelsarama

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestSeedsAreCanonicalIfTheApplicationsAre(t *testing.T) {
	cfg, addrs := sarama.NewConfig(), []string{"127.0.0.1:9092"}
	assert.Equal(t, addrs, testkit.Must(seeds(t.Context(), addrs, cfg))(t))

	cfg.Net.ResolveCanonicalBootstrapServers = true
	name := testkit.Must(net.DefaultResolver.LookupAddr(t.Context(), "127.0.0.1"))(t)[0] // from the hosts file
	assert.Equal(t, []string{strings.TrimSuffix(name, ".") + ":9092"}, testkit.Must(seeds(t.Context(), addrs, cfg))(t))
}

// No client of sarama's runs here, so any connection that is left is one of ours.
func TestConnectionsThatBreakAreAllClosed(t *testing.T) {
	kafka := suite.StartFake(t, suite.Setup{Brokers: 3})
	baseline := goleak.IgnoreCurrent()

	c := newCluster(kafka.Brokers, *sarama.NewConfig())
	ctx, stop := context.WithTimeout(t.Context(), testkit.Patience)
	defer stop()
	var asking sync.WaitGroup
	for range 4 {
		asking.Go(func() {
			for ctx.Err() == nil {
				_, _ = c.topics(ctx, []string{"t"}) // Many fail, as intended.
			}
		})
	}
	dials := 0
	for i := 0; dials < 200 && ctx.Err() == nil; i++ {
		time.Sleep(time.Duration(i%7) * 100 * time.Microsecond) // to break them at different steps
		kafka.Gates[i%3].Drop()
		kafka.Gates[i%3].Restore()
		dials = kafka.Connections().Dialled
	}
	c.brokers.Close()
	stop()
	asking.Wait()

	assert.GreaterOrEqual(t, dials, 200)
	kafka.Fake.Close()
	require.NoError(t, testkit.Leaks(baseline))
}
