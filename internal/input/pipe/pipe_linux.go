package pipe

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets a writer run further ahead than the default 64 KiB, at which both sides mostly wait.
func widenPipe(input io.Reader) {
	if file, ok := input.(*os.File); ok {
		if conn, err := file.SyscallConn(); err == nil {
			_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) }) // it may be no pipe
		}
	}
}
