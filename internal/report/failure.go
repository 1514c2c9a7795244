package report

import "time"

// Failure is the latest error of some step. It keeps the error and not its text, so that a record that fails allocates nothing.
type Failure struct {
	Err error
	At  time.Time
}

// Later returns the one that came last.
func (f Failure) Later(other Failure) Failure {
	if other.Err != nil && (f.Err == nil || other.At.After(f.At)) {
		return other
	}
	return f
}

// Text returns what the error says. Its Error method is the application's, and may panic.
func (f Failure) Text() (text string) {
	if err := Guard(func() error { text = f.Err.Error(); return nil }); err != nil {
		return "(its Error method panics)"
	}
	return text
}
