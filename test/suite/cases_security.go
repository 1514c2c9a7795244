package suite

import (
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func securityCases() []Case {
	return []Case{
		{Name: "polls stop, with TLS and SCRAM", Setup: Setup{Secure: true}, Run: pollsStop},
		{Name: "look-ups follow the OAuth token", Run: tokenRotates},
	}
}

// RequireToken makes the cluster, which has no OAuth of its own, refuse every other token.
func (s *Scene) RequireToken(valid func() string) (refusals *atomic.Int64) {
	refusals = new(atomic.Int64)
	s.offerFirstHandshake()
	s.Fake.ControlKey(int16(kmsg.SASLHandshake), func(req kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.KeepControl()
		return &kmsg.SASLHandshakeResponse{Version: req.GetVersion(), SupportedMechanisms: []string{"OAUTHBEARER"}}, nil, true
	})
	s.Fake.ControlKey(int16(kmsg.SASLAuthenticate), func(req kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.KeepControl()
		resp := &kmsg.SASLAuthenticateResponse{Version: req.GetVersion()}
		if auth, _ := req.(*kmsg.SASLAuthenticateRequest); !strings.Contains(string(auth.SASLAuthBytes), "Bearer "+valid()) {
			resp.ErrorCode = kerr.SaslAuthenticationFailed.Code
			refusals.Add(1)
		}
		return resp, nil, true
	})
	return refusals
}

func tokenRotates(s *Scene) {
	s.Faulty()
	tp := s.Log(10)
	s.Commit(s.Group, tp, 4)
	var rotated atomic.Bool
	cfg := s.Config(tp)
	cfg.Token = func() string { return map[bool]string{false: "first", true: "second"}[rotated.Load()] }
	s.RequireToken(cfg.Token)
	s.Attending = []Consumer{s.Open(cfg)}
	s.Soon(Lead(4))

	rotated.Store(true)
	s.Gates[0].Drop()
	s.Gates[0].Restore()
	require.NoError(s.T, s.Fake.DeleteRecords(tp.Topic, tp.Partition, 3))
	s.Soon(Lead(1)) // Only a look-up tells the log start.
}
