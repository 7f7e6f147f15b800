//go:build !unix

package testbed

// Pause skips the test, since this system has no SIGSTOP.
func (p *Process) Pause() { p.t.Skip("processes cannot be paused on this system") }

// Resume has nothing to undo.
func (p *Process) Resume() {}
