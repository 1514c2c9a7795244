package partition

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSharedLoss(t *testing.T) {
	const a, b = 1, 2
	expired := func(from, to int64) Lost { return Lost{Expired: Range{from, to}} }
	var s SharedLoss
	for _, step := range []struct {
		name       string
		member     int
		lost, want Lost
	}{
		{"the first jump counts", a, Lost{Range{100, 900}, Range{900, 1000}}, Lost{Range{100, 900}, Range{900, 1000}}},
		{"a part of it does not", b, expired(100, 500), Lost{}},
		{"nor the rest, but for what is new", b, Lost{Range{500, 950}, Range{950, 1020}}, Lost{Skipped: Range{1000, 1020}}},
		{"the first member comes back", a, Lost{Skipped: Range{1000, 1020}}, Lost{}},
		{"a later jump counts", a, expired(2000, 2100), expired(2000, 2100)},
		{"so does a member's own in a new log", a, expired(50, 200), expired(50, 200)},
		{"and another's below all that was counted", b, expired(10, 50), expired(10, 50)},
	} {
		assert.Equal(t, step.want, s.Uncounted(step.lost, step.member), step.name)
	}
}
