package otelkafka_test

import (
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/otelkafka"
	"github.com/kafkaotel/kafka-otel/otelkafka/otelkafkatest"
	"github.com/kafkaotel/kafka-otel/rebalance"
	"github.com/kafkaotel/kafka-otel/semconv"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func closeLater(t *testing.T, c io.Closer) { t.Cleanup(func() { assert.NoError(t, c.Close()) }) }

func trackFetches(t *testing.T, opts ...otelkafka.Option) {
	tracker := testkit.Must(fetch.NewTracker(fetch.Source{}, opts...))(t)
	closeLater(t, tracker)
	tracker.Assigned()
}

func trackRebalances(t *testing.T, opts ...otelkafka.Option) {
	tracker := testkit.Must(rebalance.NewTracker(opts...))(t)
	closeLater(t, tracker)
	tracker.RebalanceBegan()
}

// identities lists the client id of each series, followed by its thread id if it has one.
func identities(reader *otelkafkatest.Reader, name string) (ids []string) {
	for _, p := range reader.Collect().Find(name) {
		ids = append(ids, p.Tag(semconv.ClientIDKey)+"/"+p.Tag(semconv.ThreadIDKey))
	}
	slices.Sort(ids)
	return ids
}

func TestThreadsThatShareAClientIDHaveOneIdentityEach(t *testing.T) {
	reader := otelkafkatest.NewReader()
	for _, thread := range []string{"one", "two"} {
		opts := []otelkafka.Option{reader.Option(), otelkafka.WithClientID("app"), otelkafka.WithThreadID(thread)}
		trackFetches(t, opts...)
		trackRebalances(t, opts...)
	}
	assert.Equal(t, []string{"app-2/", "app/"}, identities(reader, semconv.AssignedPartitions))
	assert.Equal(t, []string{"app-2/two", "app/one"}, identities(reader, semconv.RebalanceTotal))
}

func TestAnIdentityHoldsInAnyOrder(t *testing.T) {
	reader := otelkafkatest.NewReader()
	app := []otelkafka.Option{reader.Option(), otelkafka.WithClientID("app")}
	reserve := func(thread string) *otelkafka.Identity {
		id := testkit.Must(otelkafka.NewIdentity(append(app, otelkafka.WithThreadID(thread))...))(t)
		t.Cleanup(id.Close)
		return id
	}
	one, two := reserve("one"), reserve("two")
	assert.Equal(t, []string{"app", "app-2"}, []string{one.ClientID(), two.ClientID()})

	trackFetches(t, app...) // It has no identity, and may take neither.
	trackRebalances(t, two.Option())
	trackFetches(t, two.Option())
	trackRebalances(t, one.Option())
	assert.Equal(t, []string{"app-2/", "app-3/"}, identities(reader, semconv.AssignedPartitions))
	assert.Equal(t, []string{"app-2/two", "app/one"}, identities(reader, semconv.RebalanceTotal))
}

func TestAnIdentityIsFreeOnceClosed(t *testing.T) {
	opts := []otelkafka.Option{otelkafkatest.NewReader().Option(), otelkafka.WithClientID("app")}
	for range 2 {
		id := testkit.Must(otelkafka.NewIdentity(opts...))(t)
		assert.Equal(t, "app", id.ClientID())
		id.Close()
		id.Close()
	}
	_, err := otelkafka.NewIdentity(otelkafka.WithWindow(0))
	assert.ErrorContains(t, err, "WithWindow")
}
