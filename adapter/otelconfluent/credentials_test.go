//go:build cgo

package otelconfluent_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/suite"
)

func TestAStuckConsumersLookUpsGetTokensFromTheirSource(t *testing.T) {
	s := newScene(t)
	s.Faulty()
	tp := s.Log(10)
	var generation atomic.Int32
	valid := func() string { return fmt.Sprint("token", generation.Load()) }
	token := func(context.Context) (kafka.OAuthBearerToken, error) {
		return kafka.OAuthBearerToken{TokenValue: valid(), Expiration: time.Now().Add(3 * time.Second), Principal: "app"}, nil
	}
	s.RequireToken(valid)
	c, driven := newConsumer(s, kafka.ConfigMap{"security.protocol": "sasl_plaintext", "sasl.mechanism": "OAUTHBEARER"})
	c.SetLookupTokenSource(token)
	first, _ := token(t.Context())
	require.NoError(t, c.SetOAuthBearerToken(first))
	require.NoError(t, c.Assign([]kafka.TopicPartition{at(tp.Topic, 0, 0)}))
	s.Take(driven, 4)
	s.Soon(suite.Lead(4))

	generation.Add(1)
	s.Gates[0].Drop()
	s.Gates[0].Restore()
	require.NoError(t, s.Fake.DeleteRecords(tp.Topic, tp.Partition, 3))
	s.Soon(suite.Lead(1))
}
