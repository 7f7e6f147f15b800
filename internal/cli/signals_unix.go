//go:build unix

package cli

import (
	"os"
	"os/signal"
	"syscall"
)

// suspendOnSignal makes Ctrl-Z stop the process only once it has given up hosting.
func (a *app) suspendOnSignal() {
	if signal.Ignored(syscall.SIGTSTP) {
		return
	}
	stops, continues := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGTSTP)
	signal.Notify(continues, syscall.SIGCONT)
	pause := func() {
		if len(continues) == 0 { // or else it was continued while it handed over
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		}
		<-continues
		select {
		case <-stops: // a second Ctrl-Z from before
		default:
		}
	}
	go func() {
		for {
			select {
			case <-continues:
			case <-stops:
				a.bus.Suspend(pause)
			}
		}
	}()
}

// ownSession starts a process in a session of its own, where the terminal's signals do not reach it.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
