//go:build cgo

package otelconfluent

// PretendBurst records polls so quickly that the next ones are not timed, unless the machine is very slow.
func (c *Consumer) PretendBurst() {
	for range 200 {
		c.instruments.Fetch.BeginBufferedPoll().End()
	}
}
