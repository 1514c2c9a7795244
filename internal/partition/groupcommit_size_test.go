package partition

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

// Go's next size of object is 256 bytes, which would cost a watcher of 250,000 commits 4 MB more.
func TestAGroupCommitStaysSmall(t *testing.T) {
	assert.LessOrEqual(t, unsafe.Sizeof(GroupCommit{}), uintptr(240))
}
