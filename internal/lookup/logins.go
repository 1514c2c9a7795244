package lookup

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

var (
	// ErrLogin is in every error that comes of a refused login.
	ErrLogin = errors.New("the login failed")

	errLoginWaits = Quiet(fmt.Errorf("%w, and is not tried again yet", ErrLogin))
)

// Refused marks the error of a login, as opposed to that of a network.
func Refused(err error) error { return fmt.Errorf("%w: %w", ErrLogin, err) }

// noRefusal is the error of a login that has failed before the broker had a say.
type noRefusal struct{ error }

func (e noRefusal) Unwrap() error { return e.error }

// NoRefusal marks the error of a login that spaces out its own tries. Look-ups then go on as soon as that is mended.
func NoRefusal(err error) error { return noRefusal{err} }

// MayBeRefusal is false for the error of a login that no broker can have refused: it
// has been marked, has timed out, or could not reach the server that gives its credentials.
func MayBeRefusal(err error) bool {
	_, marked := errors.AsType[noRefusal](err)
	failure, _ := errors.AsType[*net.OpError](err)
	timeout, _ := errors.AsType[net.Error](err)
	return !marked && (failure == nil || failure.Op != "dial") && (timeout == nil || !timeout.Timeout()) && !errors.Is(err, context.Canceled)
}

// Logins spaces out logins that are refused: they fill the broker's log, and can
// lock the account that the application uses. Connections that are open are not
// affected. The zero value is ready for use.
type Logins struct {
	mu       sync.Mutex
	backoff  backoff
	failedAt time.Time
	trying   bool // a login after a refusal is under way
	hurried  bool // one wait since the last success has been cut short
}

// Try calls login, unless an earlier one was refused too recently.
func (l *Logins) Try(ctx context.Context, login func() error) error {
	runner := runnerOf(ctx)
	runner.mu.Lock()
	resumedAt := runner.resumedAt
	runner.mu.Unlock()
	if !l.begin(resumedAt) {
		return errLoginWaits
	}
	err := ErrLogin // in case of a panic
	defer func() { l.end(err, runner.interval) }()
	err = login()
	return err
}

func (l *Logins) begin(resumedAt time.Time) (allowed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.backoff.waiting() && l.backoff.wait > time.Minute && resumedAt.After(l.failedAt) && !l.hurried {
		l.backoff.until, l.hurried = time.Time{}, true
	}
	if l.trying || l.backoff.waiting() {
		return false
	}
	l.trying = l.backoff.wait > 0
	return true
}

func (l *Logins) end(err error, interval time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trying = false
	if err == nil {
		l.backoff, l.hurried = backoff{}, false
	} else if errors.Is(err, ErrLogin) {
		l.backoff.fail(interval)
		l.failedAt = time.Now()
	}
}

// Reset ends the wait, for new credentials.
func (l *Logins) Reset() { l.end(nil, 0) }
