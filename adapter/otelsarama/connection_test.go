package otelsarama

import (
	"net"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestSeedsAreCanonicalIfTheApplicationsAre(t *testing.T) {
	cfg, addrs := sarama.NewConfig(), []string{"127.0.0.1:9092"}
	assert.Equal(t, addrs, testkit.Must(seeds(t.Context(), addrs, cfg))(t))

	cfg.Net.ResolveCanonicalBootstrapServers = true
	name := testkit.Must(net.DefaultResolver.LookupAddr(t.Context(), "127.0.0.1"))(t)[0] // from the hosts file
	assert.Equal(t, []string{strings.TrimSuffix(name, ".") + ":9092"}, testkit.Must(seeds(t.Context(), addrs, cfg))(t))
}
