package connect

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// explained is a connection whose early errors name the setting that is wrong. A
// broker that expects another protocol just hangs up, and only the moment says why.
type explained struct {
	net.Conn
	address     string
	protocol    protocol
	certificate *tls.Certificate // what the broker got for asking, which may be empty; nil if it did not ask

	request  atomic.Int32 // the key of the last one
	greeted  atomic.Bool  // the broker has answered ApiVersions, as every listener does
	admitted atomic.Bool  // it has answered something else, so the protocol is right
	unread   []byte       // of an answer that has been looked at
}

func (c *explained) Write(request []byte) (int, error) {
	if c.admitted.Load() {
		return c.Conn.Write(request)
	}
	if len(request) >= 6 { // franz-go writes a request at once: its size, and then its key.
		c.request.Store(int32(binary.BigEndian.Uint16(request[4:])))
	}
	n, err := c.Conn.Write(request)
	return n, c.explain(err)
}

func (c *explained) Read(p []byte) (n int, err error) {
	if len(c.unread) == 0 && !c.admitted.Load() && c.lastRequest() == kmsg.SASLHandshake {
		if c.unread, err = c.readSASLHandshake(); err != nil {
			return 0, err
		}
		c.admitted.Store(true)
	}
	if len(c.unread) > 0 {
		n = copy(p, c.unread)
		c.unread = c.unread[n:]
		return n, nil
	}
	if c.admitted.Load() {
		return c.Conn.Read(p)
	}
	if n, err = c.Conn.Read(p); n == 0 {
		return 0, c.explain(err)
	}
	if tlsAlert := []byte{21, 3}; !c.greeted.Swap(true) && !c.protocol.hasTLS() && bytes.HasPrefix(p[:n], tlsAlert) {
		return 0, c.advise("answers in TLS", ssl+" or "+saslSSL)
	}
	c.admitted.Store(c.lastRequest() != kmsg.ApiVersions)
	return n, err
}

func (c *explained) lastRequest() kmsg.Key { return kmsg.Key(c.request.Load()) }

// readSASLHandshake returns the whole answer. franz-go would drop the mechanisms that a refusal lists.
func (c *explained) readSASLHandshake() ([]byte, error) {
	const headerSize = 8 // its size, and the id of the request
	var answer bytes.Buffer
	_, err := io.CopyN(&answer, c.Conn, headerSize)
	if err == nil {
		_, err = io.CopyN(&answer, c.Conn, min(int64(binary.BigEndian.Uint32(answer.Bytes()))-4, maxTextSize))
	}
	if err != nil {
		return nil, c.explain(err)
	}
	var response kmsg.SASLHandshakeResponse
	_ = response.ReadFrom(answer.Bytes()[headerSize:]) // franz-go reads it again, and reports that.
	switch response.ErrorCode {
	case kerr.IllegalSaslState.Code:
		return nil, c.advise("takes no login", map[protocol]string{saslSSL: ssl, saslPlaintext: plaintext}[c.protocol])
	case kerr.UnsupportedSaslMechanism.Code:
		return nil, fmt.Errorf("%s takes only %q as sasl.mechanism: %w", c.address, response.SupportedMechanisms, kerr.UnsupportedSaslMechanism)
	}
	return answer.Bytes(), nil
}

// explain does not wrap what it explains, since franz-go would put a guess of its own in the place of an EOF.
func (c *explained) explain(err error) error {
	switch {
	case !isHangUp(err) && !isAlert(err):
		return err
	case !c.greeted.Load() && c.certificate != nil: // In TLS 1.3 the refusal comes after the handshake.
		return fmt.Errorf("TLS with %s: %w", c.address, c.explainCertificate(err))
	case !c.greeted.Load() && !c.protocol.hasTLS():
		return c.advise("hung up at once, as a listener does that wants TLS", ssl+" or "+saslSSL)
	case !c.greeted.Load():
		return fmt.Errorf("%s hung up after the handshake of TLS, before any answer: check that it is a broker's listener", c.address)
	case !c.protocol.hasSASL():
		return c.advise("hung up at the first request, as a listener does that wants a login", map[protocol]string{ssl: saslSSL, plaintext: saslPlaintext}[c.protocol])
	case c.lastRequest() == kmsg.SASLHandshake:
		return fmt.Errorf("%s hung up when asked for a login: check sasl.mechanism, and that the listener has SASL", c.address)
	}
	return err
}

func (c *explained) explainHandshake(err error) error {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case c.certificate != nil && (isHangUp(err) || isAlert(err)):
		return c.explainCertificate(err)
	case notTLS || isHangUp(err):
		return c.advise("broke off the handshake, as a listener does that has no TLS", plaintext+" or "+saslPlaintext)
	case isAlert(err):
		return fmt.Errorf("%w: check ssl.enabled.protocols and ssl.cipher.suites against the broker's", err)
	}
	return err
}

// explainCertificate does not wrap the alert either. That would count as a refused
// login, whose next try may be minutes away, and a renewed certificate would have to wait.
func (c *explained) explainCertificate(err error) error {
	cause := "the broker wants a client's certificate, and the settings give none: give a key in ssl.keystore.location or ssl.key.location"
	if leaf := c.certificate.Leaf; leaf != nil && time.Now().After(leaf.NotAfter) {
		cause = fmt.Sprintf("the client's certificate %q expired at %s", leaf.Subject, leaf.NotAfter.Format(time.RFC3339))
	} else if leaf != nil {
		cause = fmt.Sprintf("the broker refuses the client's certificate %q: check that it trusts %q", leaf.Subject, leaf.Issuer)
	}
	return errors.New(cause + " (" + err.Error() + ")")
}

func (c *explained) advise(symptom, protocols string) error {
	return fmt.Errorf("%s %s, and security.protocol is %s: set it to %s", c.address, symptom, c.protocol, protocols)
}

// isHangUp is true if the other side has closed the connection, in order or not.
func isHangUp(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	reset := ok && (failure.Op == "read" || failure.Op == "write") && !failure.Timeout() && !errors.Is(err, net.ErrClosed)
	return reset || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// isAlert is true if the other side has refused in the words of TLS.
func isAlert(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error"
}
