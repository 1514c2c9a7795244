package fetch

import "github.com/kafkaotel/kafka-otel/internal/coarse"

// timing is how a poll's length is found.
type timing uint8

const (
	timed     timing = iota // by the clock
	sampled                 // by the clock, and it stands for the estimated polls that follow
	estimated               // from the latest sampled poll, unless it turns out to be slow
)

// BeginBufferedPoll is BeginPoll for a poll that will not wait, because the client has a record ready.
//
// Above 200,000 such polls a second, most of them read no clock. time-between-poll-max can then be
// about a millisecond too high, and poll-idle-ratio-avg counts each as long as the latest that was timed.
// A poll that does wait is timed all the same, if it takes over a millisecond or calls [Poll.Waits].
func (t *Tracker) BeginBufferedPoll() Poll {
	c := t.consumer
	if c.messaging != nil { // Its histogram needs the length of every poll.
		return t.BeginPoll()
	}
	now, shared := c.clock.Recent()
	if !shared {
		c.poller.Note(now)
		p := c.beginPoll(now, timed)
		if c.clock.Shares(now) {
			// This poll stands for the next ones, so it must leave out our own work, which they do not have.
			p.began, p.timing = c.clock.Now(), sampled
		}
		return p
	}
	if id := c.beginInRun(now); id != 0 {
		return Poll{c, id, now, estimated}
	}
	return c.beginPoll(now, estimated)
}

// Timed reports whether the poll is timed whatever happens, as all are at a usual pace. A
// client that has to ask to learn whether a record is ready can then spare itself that.
func (p Poll) Timed() bool { return p.timing == timed }

// Waits says that a poll from [Tracker.BeginBufferedPoll] has found no record ready after all, and goes on to wait.
func (p *Poll) Waits() {
	was := p.timing
	if p.timing = timed; was != estimated {
		return
	}
	c := p.consumer
	now := c.clock.Now()
	if now-p.began >= coarse.Hold {
		return // It has been slow already, so its start is off by little in comparison.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if a := &c.activity; len(a.open) == 1 && a.open[0] == p.id { // The time since the shared reading was spent on earlier records.
		a.stopPolling(p.began, c.set.Config.Window)
		a.startPolling(now, c.set.Config.Window)
	}
}
