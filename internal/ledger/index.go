package ledger

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"tally/internal/logname"
)

// IndexKeys returns the keys under which a store finds the source, so that no
// command has to load them all. Keys are hashes, and may find other sources too.
func (d *Description) IndexKeys() []string {
	keys := make([]string, 0, 4)
	former := d.Names
	// A shorter copy goes on through rotation after its source has lost the name.
	if d.Kind != Pipe && len(d.Names) > 0 && (!d.Gone || d.Copy.End > 0) {
		former = d.Names[:len(d.Names)-1]
		keys = append(keys, SlotKey(logname.Parse(d.Name()).Slot()))
	}
	for _, name := range former {
		keys = append(keys, formerNameKey(name))
	}
	if d.Stamp.Inode != 0 {
		keys = append(keys, InodeKey(d.Stamp.Inode, d.Born))
	}
	if d.Kind != Pipe && d.Head.Start != "" {
		keys = append(keys, d.Head.Key())
	}
	return keys
}

// NameKeys find the sources that have a name, or once had it.
func NameKeys(name string) []string {
	return []string{SlotKey(logname.Parse(name).Slot()), formerNameKey(name)}
}

// SlotKey finds the sources that are now under the names of one [logname.Name.Slot].
func SlotKey(slot string) string { return indexKey('s', xxh3.HashString(slot)) }

// InodeKey finds the sources that were last seen in one file.
func InodeKey(inode uint64, born int64) string { return indexKey('i', inode^uint64(born)<<20) }

func formerNameKey(name string) string { return indexKey('n', xxh3.HashString(name)) }

// All keys have one length, so that none is the start of another.
func indexKey(kind byte, hash uint64) string {
	key := [9]byte{kind}
	binary.BigEndian.PutUint64(key[1:], hash)
	return string(key[:])
}

// Key finds the sources that have this head.
func (h Head) Key() string {
	if h.Sum != 0 {
		return indexKey('h', h.Sum)
	}
	return indexKey('h', xxh3.HashString(h.Start))
}
