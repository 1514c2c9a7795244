package connect

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// record is what a server has seen.
type record struct {
	mu    sync.Mutex
	lines []string
}

func (r *record) add(parts ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, strings.Join(parts, " "))
}

// take returns the lines since the last call.
func (r *record) take() (lines []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lines, r.lines = r.lines, nil
	return lines
}

// startCloud hides the machine's own credentials from both SDKs, and sends all that they ask to one server.
// It turns DNS off too, so that a mistake cannot reach a real cloud.
func startCloud(t *testing.T, serve http.HandlerFunc) (url string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); hasPrefix(name, []string{"AWS_", "GOOGLE_", "GCE_", "KAFKA_"}) {
			t.Setenv(name, "")
		}
	}
	usual := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = usual })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("this test may look up no name")
	}}
	server, home := httptest.NewServer(serve), t.TempDir()
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"HOME": home, "USERPROFILE": home, "APPDATA": home, "AWS_CONFIG_FILE": home + "/config", "AWS_SHARED_CREDENTIALS_FILE": home + "/credentials",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": server.URL,
		"AWS_ENDPOINT_URL_STS": server.URL, // The roles of the SDK's chain do not heed AWS_ENDPOINT_URL.
		"GCE_METADATA_HOST":    server.Listener.Addr().String(),
	} {
		t.Setenv(name, value)
	}
	return server.URL
}

// startCheckingBroker takes the logins for which check returns no error.
func startCheckingBroker(t *testing.T, check func(mechanism string, message []byte) error) (address string) {
	cluster := testkit.Must(kfake.NewCluster(kfake.NumBrokers(1)))(t)
	t.Cleanup(cluster.Close)
	var mechanism string // The cluster runs one hook at a time.
	cluster.ControlKey(int16(kmsg.SASLHandshake), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		mechanism = request.(*kmsg.SASLHandshakeRequest).Mechanism
		return request.ResponseKind(), nil, true
	})
	cluster.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := &kmsg.SASLAuthenticateResponse{Version: request.GetVersion()}
		if err := check(mechanism, request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes); err != nil {
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new(err.Error())
		} else if mechanism == mechanismIAM {
			response.SASLAuthBytes = []byte(`{"version": "2020_10_22", "request-id": "1"}`)
		}
		return response, nil, true
	})
	return cluster.ListenAddrs()[0]
}

// bearerToken returns the token in the first message of OAUTHBEARER.
func bearerToken(message []byte) string {
	return strings.TrimSuffix(strings.TrimPrefix(string(message), "n,,\x01auth=Bearer "), "\x01\x01")
}
