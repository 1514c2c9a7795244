package main

import (
	"errors"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/kafkaotel/kafka-otel/adapter/otelhashiraft"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// controller is one node of the story's raft quorum.
type controller struct {
	node  *raft.Raft
	story *story
	stall atomic.Int64 // The story sets it, and it counts once.
}

// Apply takes a fifth of the time between two commands.
func (c *controller) Apply(*raft.Log) any {
	pause(c.story.ctx, c.story.beat/50+time.Duration(c.stall.Swap(0)))
	return nil
}

func (*controller) Snapshot() (raft.FSMSnapshot, error) { return nil, errors.ErrUnsupported }
func (*controller) Restore(io.ReadCloser) error         { return errors.ErrUnsupported }

func (s *story) startControllers() error {
	var quorum raft.Configuration
	var transports []*raft.InmemTransport
	for i := range 3 {
		name := "controller-" + strconv.Itoa(i+1)
		address, transport := raft.NewInmemTransport(raft.ServerAddress(name))
		for _, peer := range transports {
			peer.Connect(address, transport)
			transport.Connect(peer.LocalAddr(), peer)
		}
		transports = append(transports, transport)
		quorum.Servers = append(quorum.Servers, raft.Server{ID: raft.ServerID(name), Address: address})
	}
	for i, server := range quorum.Servers {
		if err := s.startController(server.ID, transports[i]); err != nil {
			return err
		}
	}
	s.Go(s.command)
	return s.controllers[0].node.BootstrapCluster(quorum).Error()
}

func (s *story) startController(id raft.ServerID, transport raft.Transport) error {
	c := &controller{story: s}
	fsm, err := otelhashiraft.Wrap(c, append(s.options(), otelkafka.WithClientID(string(id)))...)
	if err != nil {
		return err
	}
	s.onClose(func() { _ = fsm.Close() }) // The demo is ending.

	config, store := raft.DefaultConfig(), raft.NewInmemStore()
	config.LocalID, config.LogOutput, config.CommitTimeout = id, io.Discard, s.beat/20
	timeout := s.beat * 3 / 2 // With less, a busy machine causes elections that are not in the story.
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = timeout, timeout, timeout
	if c.node, err = raft.NewRaft(config, fsm, store, store, raft.NewInmemSnapshotStore(), transport); err != nil {
		return err
	}
	s.onClose(func() { _ = c.node.Shutdown().Error() })
	fsm.Observe(c.node)
	s.controllers = append(s.controllers, c)
	return nil
}

// command gives the leader ten commands a beat.
func (s *story) command() {
	for ; s.ctx.Err() == nil; pause(s.ctx, s.beat/10) {
		s.activeController().node.Apply(nil, s.beat/10)
	}
}

// activeController returns the leader, or any node during an election.
func (s *story) activeController() *controller {
	for _, c := range s.controllers {
		if c.node.State() == raft.Leader {
			return c
		}
	}
	return s.controllers[0]
}
