package simnet_test

import (
	"io"
	"net"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/simnet"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// pair returns both ends of a connection from a new host.
func pair(t *testing.T, network *simnet.Network) (host *simnet.Host, client, server net.Conn) {
	listener := testkit.Must(network.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	accepted := make(chan net.Conn)
	go func() {
		conn, err := listener.Accept()
		assert.NoError(t, err)
		accepted <- conn
	}()
	host = network.NewHost()
	client, server = testkit.Must(host.Dial(t.Context(), "tcp", listener.Addr().String()))(t), <-accepted
	t.Cleanup(func() {
		assert.NoError(t, client.Close())
		assert.NoError(t, server.Close())
	})
	return host, client, server
}

func delays(t *testing.T, seed uint64) (all []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		_, client, server := pair(t, simnet.New(seed))
		for range 500 {
			sent := time.Now()
			testkit.Must(client.Write([]byte{1}))(t)
			testkit.Must(server.Read(make([]byte, 1)))(t)
			all = append(all, time.Since(sent))
		}
	})
	return all
}

func TestASeedDecidesTheDelays(t *testing.T) {
	first := delays(t, 1)
	assert.Equal(t, first, delays(t, 1))
	assert.NotEqual(t, first, delays(t, 2))

	slices.Sort(first)
	assert.GreaterOrEqual(t, first[0], 100*time.Microsecond)
	assert.Less(t, first[450], 2*time.Millisecond, "most are short")
	assert.Greater(t, first[499], 50*time.Millisecond, "a few are long")
	assert.Less(t, first[499], 200*time.Millisecond)
}

func TestAKilledHostSendsWhatItHadWrittenAndNothingMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, client, server := pair(t, simnet.New(1))
		for _, digit := range []byte("0123456789") {
			testkit.Must(client.Write([]byte{digit}))(t)
		}
		host.Kill()
		_, err := client.Write([]byte("goodbye"))
		require.ErrorIs(t, err, syscall.EPIPE)
		assert.Equal(t, "0123456789", string(testkit.Must(io.ReadAll(server))(t)))
		_, err = host.Dial(t.Context(), "tcp", client.RemoteAddr().String())
		assert.ErrorIs(t, err, syscall.ENETUNREACH)
	})
}

func TestARefusedDialTakesTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := simnet.New(1).NewHost().Dial(t.Context(), "tcp", "127.0.0.1:1")
		require.ErrorIs(t, err, syscall.ECONNREFUSED)
		require.ErrorAs(t, err, new(*net.OpError))
		assert.Positive(t, time.Since(began))
	})
}
