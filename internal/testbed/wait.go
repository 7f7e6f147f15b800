package testbed

import (
	"testing"
	"time"
)

// Deadline is how long anything is waited for. Only a fault should reach it, however busy the machine.
const Deadline = 60 * time.Second

// Eventually waits until check returns no complaint, and otherwise ends the test with the last one.
func Eventually(t testing.TB, check func() (complaint string)) {
	t.Helper()
	for start, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		complaint := check()
		if complaint == "" {
			return
		}
		if time.Since(start) > Deadline {
			t.Fatalf("after %s: %s", Deadline, complaint)
		}
		time.Sleep(pause)
	}
}

// WaitFor waits until a condition holds.
func WaitFor(t testing.TB, what string, condition func() bool) {
	t.Helper()
	Eventually(t, func() string {
		if condition() {
			return ""
		}
		return "still waiting for " + what
	})
}
