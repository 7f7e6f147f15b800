//go:build !unix

package cli

import "syscall"

func (*app) suspendOnSignal() {}

func apart() *syscall.SysProcAttr { return nil }
