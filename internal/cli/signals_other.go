//go:build !unix

package cli

import "syscall"

func (*app) suspendOnSignal() {}

func ownSession() *syscall.SysProcAttr { return nil }
