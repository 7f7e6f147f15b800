//go:build unix

package file

import (
	"math"
	"syscall"
)

// mostOpenFiles returns how many files a follower may hold. It leaves the hosted store and its socket
// a quarter of the process's limit, and at least 64.
func mostOpenFiles() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for a bad argument
	most := int(min(limit.Cur, math.MaxInt32))
	return most - max(64, most/4)
}
