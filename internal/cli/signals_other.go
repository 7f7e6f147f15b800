//go:build !unix

package cli

import (
	"os"
	"syscall"
)

func holdCtrlZ(chan<- os.Signal) {}

func (*app) suspendOnSignal(chan os.Signal) {}

func ownSession() *syscall.SysProcAttr { return nil }
