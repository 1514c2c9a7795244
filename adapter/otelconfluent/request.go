//go:build cgo

package otelconfluent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

const (
	// shortestTimeout is how long a broker that has been quick may take before it is checked.
	shortestTimeout = 300 * time.Millisecond

	// quickAnswer is the most that metadata takes from a broker that is well.
	quickAnswer = time.Second

	// controller stands for the broker that the cluster's metadata names as such.
	controller int32 = -1
)

// ask makes a request through the look-ups' handle.
func ask[R any](ctx context.Context, c *cluster, request func(h *handle) (R, error)) (response R, err error) {
	h, err := c.borrow(ctx, general)
	if err != nil {
		return response, err
	}
	defer func() { c.giveBack(h, err) }()
	earlier := h.drain()
	if errors.Is(earlier, lookup.ErrLogin) {
		return response, lookup.Routine(earlier) // The next handle shows whether that still holds.
	}
	if response, err = request(h); err != nil {
		return response, cmp.Or(h.drain(), earlier, err)
	}
	return response, nil
}

type (
	timeout             = kafka.AdminOptionRequestTimeout
	adminRequest[R any] func(admin *kafka.AdminClient, limit timeout) (R, error)
)

// askBroker makes an admin request about topic, which librdkafka sends to broker.
//
// While such a request waits for a broker, librdkafka reconnects with no
// back-off, thousands of times a second, and never asks where the broker has
// gone. So only a broker that has just been reached gets the whole deadline.
func askBroker[R any](ctx context.Context, c *cluster, broker int32, topic string, request adminRequest[R]) (R, error) {
	return ask(ctx, c, func(h *handle) (response R, _ error) {
		try := func(id int32, limit time.Duration) (R, error) {
			began := time.Now()
			response, err := request(h.admin, kafka.SetAdminRequestTimeout(limit))
			if err != nil {
				h.timeouts.Delete(id)
				return response, err
			}
			h.timeouts.Store(id, max(2*time.Since(began), shortestTimeout))
			return response, nil
		}
		id, err := h.resolve(ctx, broker)
		if err != nil {
			return response, err
		}
		if limit, ok := h.timeoutFor(id); ok {
			if response, err = try(id, limit); err == nil || ctx.Err() != nil {
				return response, err
			}
		}
		if cause := h.drain(); errors.Is(cause, lookup.ErrLogin) {
			return response, cause
		}
		if id, err = h.reach(ctx, broker, topic); err != nil {
			return response, err
		}
		return try(id, time.Duration(millisLeft(ctx))*time.Millisecond)
	})
}

func (h *handle) timeoutFor(broker int32) (time.Duration, bool) {
	stored, _ := h.timeouts.Load(broker)
	limit, ok := stored.(time.Duration)
	return limit, ok
}

func (h *handle) resolve(ctx context.Context, broker int32) (int32, error) {
	if broker == controller {
		return h.admin.ControllerID(ctx)
	}
	return broker, nil
}

// reach renews the handle's metadata, and sees that broker takes connections.
func (h *handle) reach(ctx context.Context, broker int32, topic string) (id int32, _ error) {
	metadata, err := h.metadata(ctx, topic)
	if err == nil {
		id, err = h.resolve(ctx, broker)
	}
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(metadata.Brokers, func(b kafka.BrokerMetadata) bool { return b.ID == id })
	if i < 0 {
		return 0, fmt.Errorf("broker %d is not in the cluster's metadata", id)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(metadata.Brokers[i].Host, strconv.Itoa(metadata.Brokers[i].Port)))
	if err != nil {
		return 0, err
	}
	return id, conn.Close()
}

// metadata asks whichever broker librdkafka picks. That is the one used last, even if it hangs,
// and its connection stays open for a minute. A new handle would not get one, so this one is given up.
// One that was slow before is kept, since so would the next be.
func (h *handle) metadata(ctx context.Context, topic string) (*kafka.Metadata, error) {
	began := time.Now()
	metadata, err := h.GetMetadata(&topic, false, millisLeft(ctx))
	quick := time.Since(began) < quickAnswer
	if err == nil {
		h.replaceable.Store(quick && len(metadata.Brokers) > 1)
	} else if timedOut(err) && !quick && h.replaceable.Load() {
		h.hung.Store(true)
	}
	return metadata, err
}

// timedOut reports whether a broker had the request. With no connection, the error is another.
func timedOut(err error) bool { return codeOf(err) == kafka.ErrTimedOut }

// millisLeft is for the calls that take a timeout in place of a look-up's context.
func millisLeft(ctx context.Context) int {
	deadline, _ := ctx.Deadline()
	return int(max(time.Until(deadline).Milliseconds(), 1))
}

// drain takes the events, which pile up otherwise, and returns the failure among
// them that says best why a request timed out. During a peek, that reads them.
func (h *handle) drain() (cause error) {
	select {
	case h.polling <- struct{}{}:
		defer func() { <-h.polling }()
	default:
		return nil
	}
	for event := h.Poll(0); event != nil; event = h.Poll(0) {
		if failure, ok := event.(kafka.Error); ok && !errors.Is(cause, lookup.ErrLogin) {
			cause = cmp.Or(h.noteError(failure), cause)
		}
	}
	return cause
}

// noteError returns nil for an event that only follows from others.
func (h *handle) noteError(event kafka.Error) error {
	h.timeouts.Clear()
	switch event.Code() {
	case kafka.ErrAllBrokersDown:
		return nil
	case kafka.ErrAuthentication, kafka.ErrSaslAuthenticationFailed:
		return lookup.Refused(eventError{event})
	default:
		return eventError{event}
	}
}

// eventError has the event's code as its cause, since its text holds timings
// that would make each a new cause to report.
type eventError struct{ event kafka.Error }

func (e eventError) Error() string { return e.event.Error() }
func (e eventError) Unwrap() error { return errors.New(e.event.Code().String()) }
