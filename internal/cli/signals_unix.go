//go:build unix

package cli

import (
	"os"
	"os/signal"
	"syscall"
)

// holdCtrlZ keeps Ctrl-Z from stopping the process, and sends it to a channel instead.
func holdCtrlZ(stops chan<- os.Signal) {
	if !signal.Ignored(syscall.SIGTSTP) {
		signal.Notify(stops, syscall.SIGTSTP)
	}
}

// suspendOnSignal makes Ctrl-Z stop the process only once it has given up hosting. Stops may hold one already.
func (a *app) suspendOnSignal(stops chan os.Signal) {
	holdCtrlZ(stops)
	continues := make(chan os.Signal, 1)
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
