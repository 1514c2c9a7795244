//go:build integration

package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// chromium is a headless browser, driven through WebDriver.
type chromium struct {
	t       *testing.T
	session string // its URL
}

func startChromium(t *testing.T) chromium {
	require.NoError(t, need("chromium", "Chromium, such as Debian's package chromium"))
	require.NoError(t, need("chromedriver", "ChromeDriver, such as Debian's package chromium-driver"))
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--user-data-dir=" + filepath.Join(scratch, "chromium-"+t.Name()),
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", // A request to another host is logged, and goes nowhere.
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It does not start as root otherwise.
	}
	address := testkit.Must(freeAddresses(1))(t)[0]
	_, port, _ := net.SplitHostPort(address)
	driver := exec.CommandContext(context.Background(), "chromedriver", "--port="+port) // It listens on loopback, and must outlive the browser.
	require.NoError(t, driver.Start())
	t.Cleanup(func() { _, _ = driver.Process.Kill(), driver.Wait() })
	testkit.Eventually(t, func(t *assert.CollectT) { testkit.Get(t, "http://"+address+"/status") })

	c := chromium{t, "http://" + address + "/session"}
	c.session += "/" + command[struct{ SessionID string }](c, http.MethodPost, "", fmt.Sprintf(
		`{"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"binary": %q, "args": %s}, "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}}}`,
		testkit.Must(exec.LookPath("chromium"))(t), testkit.Must(json.Marshal(args))(t))).SessionID
	t.Cleanup(func() { command[json.RawMessage](c, http.MethodDelete, "", "") })
	return c
}

func command[Result any](c chromium, method, path, body string) Result {
	request := testkit.Must(http.NewRequestWithContext(context.Background(), method, c.session+path, bytes.NewBufferString(body)))(c.t)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	answer := testkit.Must(io.ReadAll(response.Body))(c.t)
	require.Equal(c.t, http.StatusOK, response.StatusCode, "%s", answer)
	var result struct{ Value Result }
	require.NoError(c.t, json.Unmarshal(answer, &result))
	return result.Value
}

func (c chromium) open(url string) {
	command[json.RawMessage](c, http.MethodPost, "/url", fmt.Sprintf(`{"url": %q}`, url))
}

// evaluate returns the value of a JavaScript expression, as text.
func (c chromium) evaluate(expression string) string {
	return command[string](c, http.MethodPost, "/execute/sync", fmt.Sprintf(`{"script": %q, "args": []}`, "return String("+expression+")"))
}

// text returns what an element shows, and nothing if there is none.
func (c chromium) text(selector string) string {
	return c.evaluate(`document.querySelector("` + selector + `")?.innerText ?? ""`)
}

// shows waits for an element's text to match a pattern.
func (c chromium) shows(selector, pattern string) {
	c.t.Helper()
	testkit.Eventually(c.t, func(t *assert.CollectT) { assert.Regexp(t, pattern, c.text(selector)) })
}

func (c chromium) isTitled(pattern string) {
	c.t.Helper()
	testkit.Eventually(c.t, func(t *assert.CollectT) { assert.Regexp(t, pattern, c.evaluate("document.title")) })
}

func (c chromium) typeInto(selector, text string) {
	for _, id := range command[map[string]string](c, http.MethodPost, "/element", fmt.Sprintf(`{"using": "css selector", "value": %q}`, selector)) {
		command[json.RawMessage](c, http.MethodPost, "/element/"+id+"/value", fmt.Sprintf(`{"text": %q}`, text))
	}
}

// look takes screenshots as on a phone and on a laptop.
func (c chromium) look(name string) {
	for _, width := range []int{375, 1100, 1280} {
		c.resize(width, 1300)
		assert.Equal(c.t, "true", c.evaluate("document.documentElement.scrollWidth <= innerWidth"), "only tables scroll sideways, at a width of %d", width)
		c.screenshot(fmt.Sprint(name, "-", width))
	}
}

func (c chromium) resize(width, height int) {
	command[json.RawMessage](c, http.MethodPost, "/goog/cdp/execute", fmt.Sprintf(
		`{"cmd": "Emulation.setDeviceMetricsOverride", "params": {"width": %d, "height": %d, "deviceScaleFactor": 1, "mobile": false}}`, width, height))
}

// screenshot leaves a picture among the test's artifacts.
func (c chromium) screenshot(name string) {
	require.NoError(c.t, os.WriteFile(filepath.Join(c.t.ArtifactDir(), name+".png"), command[[]byte](c, http.MethodGet, "/screenshot", ""), 0o600))
}

// log returns the messages of one kind since the last call.
func (c chromium) log(kind string) (messages []string) {
	for _, entry := range command[[]struct{ Message string }](c, http.MethodPost, "/se/log", fmt.Sprintf(`{"type": %q}`, kind)) {
		messages = append(messages, entry.Message)
	}
	return messages
}

// requests returns the URLs that were asked for since the last call.
func (c chromium) requests() (urls []string) {
	for _, message := range c.log("performance") {
		var event struct {
			Message struct {
				Method string
				Params struct{ Request struct{ URL string } }
			}
		}
		require.NoError(c.t, json.Unmarshal([]byte(message), &event))
		if event.Message.Method == "Network.requestWillBeSent" {
			urls = append(urls, event.Message.Params.Request.URL)
		}
	}
	return urls
}
