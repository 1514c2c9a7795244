package partition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// restoring is a scene whose Restore follows it as package fetch has it do.
type restoring struct {
	*scene
	restore Restore
	total   int64
}

func changelog(t *testing.T, name string, run func(r *restoring)) {
	situation(t, name, func(s *scene) { run(&restoring{scene: s}) })
}

func (r *restoring) follow() { r.total += r.restore.Follow(&r.State, r.now) }

func (r *restoring) begin(origin int64, log Bounds) {
	r.assign(origin, log)
	r.follow()
}

func (r *restoring) read(first, position, records int64) {
	r.poll(first, position)
	r.restore.Counted(records)
	r.follow()
}

func (r *restoring) expect(total, left int64, timeLeft time.Duration) Reading {
	r.t.Helper()
	values := r.values()
	r.restore.Read(&r.State, &values, r.now)
	assert.Equal(r.t, total, r.total, "restored")
	shows(r.scene, "left", left, values.RestoreLeft)
	shows(r.scene, "time left", timeLeft, values.RestoreTime)
	return values
}

func TestRestore(t *testing.T) {
	changelog(t, "counts records, and goes by offsets to the first end", func(r *restoring) {
		r.stamp = r.ago(time.Hour)
		r.begin(0, span(0, 1000))
		r.expect(0, 1000, absent)
		r.wait(2 * second)
		r.read(0, 200, 50)
		r.answer(span(0, 1100))
		r.follow()
		assert.True(r.t, r.values().LagTime.OK)
		assert.False(r.t, r.expect(50, 800, 8*second).LagTime.OK)
		r.read(200, 1030, 130)
		r.answer(span(0, 1100))
		assert.True(r.t, r.expect(150, 0, 0).LagTime.OK)
		r.seek(At(0))
		r.read(0, 10, 10)
		r.expect(150, 0, 0)
	})
	changelog(t, "the time left is at the recent speed, and absent while nothing moves", func(r *restoring) {
		r.begin(0, span(0, 100_000))
		position := int64(0)
		for _, speed := range []int64{1000, 10} {
			for range 2 * speedRefreshes * refresh / second {
				r.wait(second)
				r.read(position, position+speed, speed)
				position += speed
			}
			r.expect(position, 100_000-position, time.Duration((100_000-position)/speed)*second)
		}
		r.wait(stillRefreshes*refresh + 1)
		r.expect(position, 100_000-position, absent)
	})
	changelog(t, "without refreshes, nothing moves after 10 s", func(r *restoring) {
		r.settings.Refresh = 0
		r.begin(0, span(0, 1000))
		r.read(0, 500, 500)
		r.wait(10 * second)
		r.expect(500, 500, 10*second)
		r.wait(1)
		r.expect(500, 500, absent)
	})
	changelog(t, "a seek is no speed", func(r *restoring) {
		r.begin(0, span(0, 1000))
		r.seek(At(500))
		r.follow()
		r.wait(second)
		r.expect(0, 500, absent)
		r.read(500, 600, 100)
		r.expect(100, 400, 4*second)
	})
	changelog(t, "what is gone from the log's start takes no reading", func(r *restoring) {
		r.begin(0, span(900, 1000))
		r.expect(0, 100, absent)
	})
	changelog(t, "an empty log is restored at once", func(r *restoring) {
		r.begin(0, span(0, 0))
		r.read(0, 5, 5)
		r.expect(0, 0, 0)
	})
	changelog(t, "records that come before the end is known count", func(r *restoring) {
		r.read(0, 5, 5)
		r.expect(5, absent, absent)
		r.begin(0, span(0, 20))
		r.expect(5, 15, absent)
	})
	changelog(t, "unless there may never be one", func(r *restoring) {
		r.settings.LookUps = false
		r.read(0, 5, 5)
		r.expect(0, absent, absent)
	})
	changelog(t, "a claim that overtakes the last poll loses no record", func(r *restoring) {
		r.begin(0, span(0, 10))
		r.claim(Claim{Position: At(10), PollsRecorded: true})
		r.follow()
		r.read(0, 10, 10)
		r.expect(10, 0, 0)
	})
	changelog(t, "a replay is no restore, also of a log that ends in a marker", func(r *restoring) {
		r.begin(0, span(0, 10))
		r.read(0, 9, 9)
		r.claim(Claim{Position: At(10), PollsRecorded: true})
		r.follow()
		r.expect(9, 0, 0)
		r.seek(At(0))
		r.follow()
		r.read(0, 4, 4)
		r.read(4, 9, 5)
		r.expect(9, 0, 0)
	})
	changelog(t, "a store with a checkpoint restores from there", func(r *restoring) {
		r.begin(400, span(0, 1000))
		r.expect(0, 600, absent)
		r.read(400, 1000, 600)
		r.expect(600, 0, 0)
	})
	changelog(t, "a log that is cut short ends sooner", func(r *restoring) {
		r.begin(0, span(0, 1000))
		r.answer(span(0, 600))
		r.expect(0, 600, absent)
	})
}
