package source

import (
	"cmp"
	"io/fs"
	"os"
	"time"

	"github.com/djherbis/times"

	"tally/internal/ledger"
)

// StampOf returns a file's stamp, but for its time of birth, which takes another call.
func StampOf(info fs.FileInfo) ledger.Stamp {
	stamp := ledger.Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	stamp.Device, stamp.Inode = inodeOf(info)
	if all := times.Get(info); all.HasChangeTime() {
		stamp.Changed = all.ChangeTime().UnixNano()
	}
	return stamp
}

// bornAt tells a file from an earlier one on the same inode, where the file system can.
func bornAt(file *os.File) int64 {
	if all, err := times.StatFile(file); err == nil && all.HasBirthTime() {
		return all.BirthTime().UnixNano()
	}
	return 0
}

// isSettled reports whether a further write would change the stamp: file times move in ticks.
func isSettled(stamp ledger.Stamp) bool {
	tick := 20 * time.Millisecond
	if stamp.Modified%int64(time.Second) == 0 && stamp.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(0, cmp.Or(stamp.Changed, stamp.Modified))) > tick
}
