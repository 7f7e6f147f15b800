package ledger

import (
	"cmp"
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
	if d.Target != "" && !d.Gone {
		keys = append(keys, SlotKey(logname.Parse(d.Target).Slot()))
	}
	for _, name := range former {
		keys = append(keys, FormerNameKey(name))
	}
	if d.Stamp.Inode != 0 {
		keys = append(keys, InodeKey(d.Stamp.Inode, d.Born))
	}
	if d.Kind != Pipe && d.Head.Start != "" {
		keys = append(keys, d.Head.Keys()...)
	}
	if d.HasUnits {
		keys = append(keys, UnitsKey())
	}
	if d.Kind == Stream {
		keys = append(keys, StreamKey(d.Stream.Name))
	}
	if d.Export.Group != "" {
		keys = append(keys, ChatKey(d.Export.Group))
	}
	if d.Tar.State != 0 {
		keys = append(keys, TarKey(d.Tar.State))
	}
	return keys
}

// TarKey finds the members of a tar in some state.
func TarKey(state uint64) string { return indexKey(tarKind, state) }

// ChatKey finds the exports of a group.
func ChatKey(group string) string { return indexKey(chatKind, xxh3.HashString(group)) }

// StreamKey finds the sources of all streams that have had a name.
func StreamKey(name string) string { return indexKey(streamKind, xxh3.HashString(name)) }

// UnitsKey finds the sources that have units.
func UnitsKey() string { return indexKey(unitsKind, 0) }

// NameKeys find the sources that have a name, or once had it.
func NameKeys(name string) []string {
	return []string{SlotKey(logname.Parse(name).Slot()), FormerNameKey(name)}
}

// SlotKey finds the sources that are now under the names of one [logname.Name.Slot].
func SlotKey(slot string) string { return indexKey(slotKind, xxh3.HashString(slot)) }

// InodeKey finds the sources that were last seen in one file.
func InodeKey(inode uint64, born int64) string { return indexKey(inodeKind, inode^uint64(born)<<20) }

// FormerNameKey finds the sources that have left a name.
func FormerNameKey(name string) string { return indexKey(formerNameKind, xxh3.HashString(name)) }

// The first byte of an index key.
const (
	slotKind       = 's'
	formerNameKind = 'n'
	inodeKind      = 'i'
	chatKind       = 'c'
	tarKind        = 't'
	unitsKind      = 'u'
	streamKind     = 'j'
	sumKind        = 'h' // a whole head
	longKind       = 'l' // the opening of a source that has a whole head
	shortKind      = 'o' // the opening of any other
)

func indexKey(kind byte, hash uint64) string {
	key := [9]byte{kind}
	binary.BigEndian.PutUint64(key[1:], hash)
	return string(key[:])
}

// Path returns where the source's file was last seen: at its name, or where that led.
func (d *Description) Path() string { return cmp.Or(d.Target, d.Name()) }

// File returns the path under which the source's log was first counted, without rotation or archive suffix.
func (d *Description) File() string {
	if d.Log != "" || d.Kind != File {
		return cmp.Or(d.Log, d.Names[0])
	}
	return logname.WithoutSuffix(d.Names[0])
}

// IsBlank reports whether the source only records that its name was empty.
func (s *Source) IsBlank() bool { return s.End() == 0 && s.Head.Start == "" }
