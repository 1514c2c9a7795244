package lookup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheWorseOfTwoErrors(t *testing.T) {
	serious := errors.New("broken")
	routine, denial := Routine(errors.New("moved")), &Denial{Right: Describe, Groups: []string{"a"}}
	rising := []error{nil, routine, serious, denial}
	for i, less := range rising {
		for _, more := range rising[i+1:] {
			assert.Equal(t, more, Worse(less, more))
			assert.Equal(t, more, Worse(more, less))
		}
	}
	assert.Equal(t, &Denial{Right: Describe, Groups: []string{"a", "b"}}, Worse(denial, &Denial{Right: Describe, Groups: []string{"b"}}))
}

func TestOnlyWhatABrokerCanHaveDoneMayBeARefusal(t *testing.T) {
	for _, err := range []error{io.EOF, errors.New("wrong password"), &net.OpError{Op: "read", Err: syscall.ECONNRESET}} {
		assert.True(t, MayBeRefusal(err), err)
	}
	for _, err := range []error{
		context.Canceled, os.ErrDeadlineExceeded, NoRefusal(errors.New("the ticket has expired")),
		&url.Error{Op: "Post", Err: &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}},
	} {
		assert.False(t, MayBeRefusal(fmt.Errorf("log in: %w", err)), err)
	}
}
