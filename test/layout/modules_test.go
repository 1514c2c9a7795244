package layout

import (
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// go install refuses a module that has a replacement.
func TestNoReplacementsInWhatUsersInstall(t *testing.T) {
	for _, name := range []string{"go.mod", "cmd/kafka-otel/go.mod"} {
		assert.NotRegexp(t, `(?m)^(replace|exclude)`, string(testkit.Must(fs.ReadFile(root, name))(t)), name)
	}
}

// The tests of a clone run in the workspace, and must still run on the oldest versions that the library allows.
func TestTheCommandRaisesNoVersionOfTheLibrary(t *testing.T) {
	versions := func(variables ...string) []string {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}@{{.Version}}{{end}}", "./...")
		list.Dir, list.Env = "../..", append(os.Environ(), variables...)
		return slices.Compact(slices.Sorted(strings.FieldsSeq(string(testkit.Must(list.Output())(t)))))
	}
	assert.Equal(t, versions("GOWORK=off"), versions())
}
