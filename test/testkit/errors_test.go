package testkit

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
)

func TestMain(m *testing.M) { Main(m) }

func TestOnlyExpectedErrorsLetARunPass(t *testing.T) {
	t.Run("while they are expected", func(t *testing.T) {
		expected := ExpectErrors(t, "broker 1")
		otel.Handle(errors.New("broker 1: refused"))
		require.NoError(t, takeUnexpected())
		assert.Equal(t, []string{"broker 1: refused"}, expected.Containing("refused"))

		otel.Handle(errors.New("broker 2: refused"))
		require.ErrorContains(t, takeUnexpected(), "broker 2")
		otel.Handle(errors.New("broker 1: panic: nil map"))
		require.ErrorContains(t, takeUnexpected(), "nil map")
	})
	otel.Handle(errors.New("broker 1: refused"))
	require.ErrorContains(t, takeUnexpected(), "broker 1")
}
