package testbed

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers a test binary that times out or is killed, and so runs no cleanup.
func dieWithParent(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
