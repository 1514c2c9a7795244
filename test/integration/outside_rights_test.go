//go:build integration

package integration

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestTopOfGroupsWithATopicThatARightHides(t *testing.T) {
	g, program := startGuarded(t), testkit.BuildCommand(t)
	s := suite.NewScene(t, kgodriver.Adapter(), suite.Connect(t, g.brokers))
	open, secret := s.Log(5), s.Log(300)
	for group, opts := range map[string][]kgo.Opt{"classic": nil, "consumer": {kgo.ServerSideBalancer()}} {
		s.Commit(group, open, 0)
		s.Commit(group, secret, 0)
		s.NewClient(append(opts, kgo.ConsumerGroup(group), kgo.ConsumeTopics(open.Topic, secret.Topic), kgo.DisableAutoCommit())...)
	}
	setPassword(s, "watcher", "hunter2")
	rights := kadm.NewACLs().Allow("User:watcher").Groups("*").Topics(open.Topic).Operations(kadm.OpDescribe).ResourcePatternType(kadm.ACLPatternLiteral)
	require.NoError(t, testkit.Must(s.Admin.CreateACLs(s.Context(), rights))(t)[0].Err)

	file := g.properties(t, "PKCS12", fmt.Sprintf(scramLogin, "hunter2"))
	testkit.Eventually(t, func(c *assert.CollectT) {
		output, err := exec.CommandContext(t.Context(), program, "top", "-brokers", g.address, "-config", file).Output()
		require.NoError(c, err)
		assert.Regexp(c, `\nclassic +Stable +1 +5\+ `, string(output))
		assert.Regexp(c, `\nconsumer +Stable +- +5\+ `, string(output))
	})
}
