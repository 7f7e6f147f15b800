package scan

import "golang.org/x/sys/unix"

func adviseHugePages(start, size uintptr) { advise(start, size, unix.MADV_HUGEPAGE) }

func populate(start, size uintptr) { advise(start, size, unix.MADV_POPULATE_WRITE) }

func advise(start, size, advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, size, advice) // if it is not taken, memory is only slower
}
