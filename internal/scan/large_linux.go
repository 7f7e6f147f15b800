package scan

import "golang.org/x/sys/unix"

func adviseHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // without them it is only slower
}

func populate(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_POPULATE_WRITE) // the same
}
