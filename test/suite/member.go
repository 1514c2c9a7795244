package suite

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Member is a member of a classic group that takes each step of a rebalance
// only when told, and so can hold the group in any state.
type Member struct {
	cluster    *Cluster
	client     *kgo.Client
	request    *kmsg.JoinGroupRequest
	generation int32
}

// NewMember returns a member that has an id but has not joined.
func (c *Cluster) NewMember(group, protocolType string) *Member {
	req := kmsg.NewPtrJoinGroupRequest()
	req.Group, req.ProtocolType, req.SessionTimeoutMillis, req.RebalanceTimeoutMillis = group, protocolType, 300_000, 300_000
	req.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "any", Metadata: new(kmsg.ConsumerMemberMetadata).AppendTo(nil)}}
	m := &Member{cluster: c, client: c.NewClient(), request: req}
	testkit.Eventually(c.t, func(t *assert.CollectT) {
		resp, err := req.RequestWith(c.Context(), m.client)
		require.NoError(t, err)
		require.Equal(t, kerr.MemberIDRequired.Code, resp.ErrorCode)
		req.MemberID = resp.MemberID
	})
	return m
}

// Join returns when every member has joined: the group is then in CompletingRebalance.
func (m *Member) Join() error {
	resp, err := m.request.RequestWith(m.cluster.t.Context(), m.client)
	if err != nil {
		return err
	}
	m.generation = resp.Generation
	return kerr.ErrorForCode(resp.ErrorCode)
}

// Sync makes the group Stable, if m is its leader.
func (m *Member) Sync() {
	req := kmsg.NewPtrSyncGroupRequest()
	req.Group, req.MemberID, req.Generation = m.request.Group, m.request.MemberID, m.generation
	req.ProtocolType, req.Protocol = &m.request.ProtocolType, &m.request.Protocols[0].Name
	resp := testkit.Must(req.RequestWith(m.cluster.Context(), m.client))(m.cluster.t)
	require.NoError(m.cluster.t, kerr.ErrorForCode(resp.ErrorCode))
}

// StableGroup makes a stable classic group of one member.
func (c *Cluster) StableGroup(group, protocolType string) *Member {
	m := c.NewMember(group, protocolType)
	require.NoError(c.t, m.Join())
	m.Sync()
	return m
}
