package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (user, program *os.File) {
	user = testkit.Must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))(t)
	require.NoError(t, unix.IoctlSetPointerInt(int(user.Fd()), unix.TIOCSPTLCK, 0))
	require.NoError(t, unix.IoctlSetWinsize(int(user.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number := testkit.Must(unix.IoctlGetUint32(int(user.Fd()), unix.TIOCGPTN))(t)
	program = testkit.Must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))(t)
	t.Cleanup(func() {
		assert.NoError(t, program.Close())
		assert.NoError(t, user.Close())
	})
	return user, program
}

func TestTopIsLiveOnATerminal(t *testing.T) {
	t.Parallel()
	c := suite.StartFake(t, suite.Setup{})
	tp := c.Log(10)
	c.Commit("app", tp, 4)
	user, program := openTerminal(t)
	modes := func() *unix.Termios { return testkit.Must(unix.IoctlGetTermios(int(program.Fd()), unix.TCGETS))(t) }
	before, screen := modes(), new(testkit.Output)
	go func() { _, _ = io.Copy(screen, user) }() // It ends with the terminal.
	shows := func(pattern string) {
		testkit.Eventually(t, func(t *assert.CollectT) { assert.Regexp(t, pattern, screen.String()) })
	}

	cmd := command(t, "top", "-brokers", c.Brokers[0], "-interval", "200ms")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = program, program, program
	require.NoError(t, cmd.Start())
	shows(`app +Empty +0 +6 `)
	c.Produce(tp, 100)
	shows(`app +Empty +0 +106 .*█`)
	c.Gates[0].Drop()
	shows(`! find the brokers`)

	testkit.Must(user.WriteString("q"))(t)
	require.NoError(t, cmd.Wait())
	testkit.Eventually(t, func(t *assert.CollectT) { assert.True(t, strings.HasSuffix(screen.String(), leaveScreen)) })
	assert.Equal(t, before, modes())
}
