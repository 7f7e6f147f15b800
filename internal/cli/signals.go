package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// signalRepeatsWithin is how long further signals count as the first. timeout(1) signals its child and then the whole group.
const signalRepeatsWithin = 200 * time.Millisecond

// hangUps says what SIGHUP does. It ends a command as Ctrl-C does, but asks a service to reload, unless its terminal is gone.
type hangUps struct {
	isService atomic.Bool
	signals   chan os.Signal
	reloads   chan struct{} // signals that are not taken merge
}

// handleSignals interrupts the run at the first signal that ends it, so that it is tidied up.
func (a *app) handleSignals(interrupt context.CancelCauseFunc) {
	ends := make(chan os.Signal, 1)
	signal.Notify(ends, os.Interrupt, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE) // so that a closed pipe is an error

	h := &a.hangUps
	h.signals = make(chan os.Signal, 1)
	h.reloads = make(chan struct{}, 1)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(h.signals, syscall.SIGHUP)
	}
	go func() {
		h.awaitEnd(ends)
		interrupt(errInterrupted)
		time.Sleep(signalRepeatsWithin)
		signal.Stop(ends) // a second one ends the process at once
	}()
}

func (h *hangUps) awaitEnd(ends <-chan os.Signal) {
	for hadTerminal := isTerminal(os.Stderr); ; {
		select {
		case <-ends:
			return
		case <-h.signals:
		}
		if !h.isService.Load() || hadTerminal && !isTerminal(os.Stderr) {
			return
		}
		select {
		case h.reloads <- struct{}{}:
		default:
		}
	}
}

// reloadOnHangUp makes the run a service, which SIGHUP asks to reload.
func (a *app) reloadOnHangUp() {
	a.hangUps.isService.Store(true)
	signal.Notify(a.hangUps.signals, syscall.SIGHUP)
}
