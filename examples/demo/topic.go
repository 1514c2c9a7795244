package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/otelkafka"
)

const connectPatience = 5 * time.Second

// workers is a set of goroutines that run until it is closed.
type workers struct {
	ctx    context.Context
	cancel context.CancelFunc
	sync.WaitGroup
}

// newWorkers outlives ctx, so that after Ctrl-C there are still gauges to flush.
func newWorkers(ctx context.Context) *workers {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	return &workers{ctx: ctx, cancel: cancel}
}

func (w *workers) Close() {
	w.cancel()
	w.Wait()
}

// readTopic consumes the user's topic. It commits nothing.
func readTopic(ctx context.Context, s settings, metrics otelkafka.Option, say func(string)) (application, error) {
	if err := findTopic(ctx, s); err != nil {
		return nil, err
	}
	group := "kafka-otel-demo-" + strings.ToLower(rand.Text()[:8])
	reader, err := newThread("thread-1", s.topic, reading{}, []kgo.Opt{kgo.SeedBrokers(s.brokers...), kgo.ConsumerGroup(group)},
		metrics, otelkafka.WithRefreshInterval(time.Second))
	if err != nil {
		return nil, err
	}
	say(fmt.Sprintf("reading %s from its start, in the group %s", s.topic, group))
	w := newWorkers(ctx)
	w.Go(func() { reader.run(w.ctx, func(err error) { say("warning: " + err.Error()) }) })
	return w, nil
}

func findTopic(ctx context.Context, s settings) error {
	cl, err := kgo.NewClient(kgo.SeedBrokers(s.brokers...), kgo.DisableClientMetrics(),
		kgo.DialTimeout(connectPatience/2), kgo.RequestRetries(len(s.brokers)))
	if err != nil {
		return fmt.Errorf("-brokers: %w", err)
	}
	defer cl.Close()
	ctx, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	topics, err := kadm.NewClient(cl).ListTopics(ctx, s.topic)
	if err == nil {
		err = topics[s.topic].Err
	}
	brokers := strings.Join(s.brokers, ",")
	_, refused := errors.AsType[*kerr.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fmt.Errorf("the topic %q does not exist at %s", s.topic, brokers)
	case refused:
		return fmt.Errorf("cannot read the topic %q: %w", s.topic, err)
	default:
		return fmt.Errorf("cannot reach a Kafka broker at %s: %w", brokers, err)
	}
}
