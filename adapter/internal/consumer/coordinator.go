package consumer

import (
	"context"
	"sync/atomic"
)

// Coordinator remembers where a group's coordinator is, so that a look-up of
// its commits is one request. The zero value has yet to find it.
type Coordinator struct{ address atomic.Pointer[string] }

// Commits calls ask with the coordinator's address, which find gives at first and
// after an error. Without an error, the result is not nil.
func (c *Coordinator) Commits(
	ctx context.Context, find func(ctx context.Context) (address string, _ error), ask func(address string) (Offsets, error),
) (Offsets, error) {
	address := c.address.Load()
	if address == nil {
		found, err := find(ctx)
		if err != nil {
			return nil, err
		}
		address = &found
	}
	commits, err := ask(*address)
	if err != nil {
		address = nil
	} else if commits == nil {
		commits = Offsets{}
	}
	c.address.Store(address)
	return commits, err
}
