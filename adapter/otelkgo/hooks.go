package otelkgo

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// epochDelay gives the client time to act on a heartbeat's response, which
// the hook sees first. If it is too short, the next refresh catches up.
const epochDelay = 20 * time.Millisecond

// hooks watches the client's requests. None of them runs per record.
type hooks struct {
	observer *observer
	client   atomic.Pointer[kgo.Client]
}

var _ interface {
	kgo.HookNewClient
	kgo.HookClientClosed
	kgo.HookPollStart
	kgo.HookBrokerWrite
	kgo.HookBrokerE2E
	kgo.HookGroupManageError
} = (*hooks)(nil)

func (h *hooks) OnNewClient(cl *kgo.Client) {
	if h.client.CompareAndSwap(nil, cl) {
		observers.Store(cl, h.observer)
		return
	}
	// Another client was built from this one's Opts. Hooks do not say which
	// client calls them, so they can no longer be trusted.
	h.observer.hooked.Store(false)
}

func (h *hooks) OnClientClosed(cl *kgo.Client) {
	if cl == h.client.Load() {
		h.observer.close(cl)
	}
}

func (h *hooks) OnPollStart(context.Context) { h.observer.polls.Add(1) }

func (h *hooks) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	switch kmsg.Key(key) {
	case kmsg.JoinGroup:
		h.signal(joining)
	case kmsg.LeaveGroup:
		h.signal(outside)
	default:
	}
}

func (h *hooks) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, e2e kgo.BrokerE2E) {
	o := h.observer
	if e2e.Err() != nil || !o.started() || o.group == nil {
		return
	}
	switch kmsg.Key(key) {
	case kmsg.SyncGroup:
		h.signal(member)
	case kmsg.OffsetFetch:
		o.refresh()
	case kmsg.ConsumerGroupHeartbeat:
		time.AfterFunc(epochDelay, func() {
			if o.group.heartbeat() {
				o.refresh()
			}
		})
	default:
	}
}

func (h *hooks) OnGroupManageError(error) { h.signal(outside) }

func (h *hooks) signal(now phase) {
	if h.observer.hooked.Load() {
		h.observer.signal(now)
	}
}
