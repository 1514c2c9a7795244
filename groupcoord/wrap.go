package groupcoord

import (
	"context"
	"errors"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// Coordinator is the part of a group coordinator that changes its groups. Calls
// that concern the same group must not overlap.
type Coordinator interface {
	// Update creates, loads or changes a group.
	Update(ctx context.Context, group Group) error

	// Delete removes a group.
	Delete(ctx context.Context, id string) error

	// Unload gives up a shard, with all its groups.
	Unload(ctx context.Context, shard int32) error
}

// Wrapper is a [Coordinator] that counts the changes that another accepts.
// Arguments, errors and panics pass through unchanged. Closing it does not
// close the coordinator.
type Wrapper struct {
	*Tracker
	coordinator Coordinator
}

// Wrap returns a Coordinator that calls c, and reports as [NewTracker] does. It opens no
// connection. Tell its Tracker of any groups that c has already.
func Wrap(c Coordinator, opts ...otelkafka.Option) (*Wrapper, error) {
	if config.IsNil(c) {
		return nil, errors.New("groupcoord: the coordinator is nil")
	}
	tracker, err := NewTracker(opts...)
	if err != nil {
		return nil, err
	}
	return &Wrapper{tracker, c}, nil
}

// Update calls the coordinator's Update.
func (w *Wrapper) Update(ctx context.Context, group Group) error {
	err := w.coordinator.Update(ctx, group)
	if err == nil {
		w.Updated(group)
	}
	return err
}

// Delete calls the coordinator's Delete.
func (w *Wrapper) Delete(ctx context.Context, id string) error {
	err := w.coordinator.Delete(ctx, id)
	if err == nil {
		w.Deleted(id)
	}
	return err
}

// Unload calls the coordinator's Unload.
func (w *Wrapper) Unload(ctx context.Context, shard int32) error {
	err := w.coordinator.Unload(ctx, shard)
	if err == nil {
		w.Unloaded(shard)
	}
	return err
}

// Unwrap returns the coordinator, for the methods it has beyond [Coordinator].
func (w *Wrapper) Unwrap() Coordinator { return w.coordinator }
