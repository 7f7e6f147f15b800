package identity

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"tally/internal/ledger"
	"tally/internal/logname"
)

// distinctiveLength is the length from which equal content is no coincidence, unless it is all header.
const distinctiveLength = 1 << 10

// IsDistinctive reports whether holding all of a source shows that a file is that source, or a copy of it.
func IsDistinctive(s *ledger.Source) bool {
	return s.End() >= distinctiveLength && s.Total().Read() > 0
}

func (s *source) isDistinctive() bool { return IsDistinctive(s.Source) }
func (f *file) isDistinctive() bool   { return f.Head.LineCount() > 1 && f.Length() >= distinctiveLength }

// distinctiveEnding returns a source's ending, unless another file could have it by chance, as it could a run of equal lines.
func (f *file) distinctiveEnding(s *source) Ending {
	ending := f.EndingOf(s.Source)
	if len(ending.Text) < distinctiveLength {
		return Ending{}
	}
	ending.Text = ending.Text[len(ending.Text)-distinctiveLength:]
	if bytes.Contains(ending.Text[1:], ending.Text[:distinctiveLength/2]) {
		return Ending{}
	}
	return ending
}

// offsetAfter returns where an ending is in a file, or 0.
func (f *file) offsetAfter(ending Ending) int64 {
	if len(ending.Text) == 0 {
		return 0
	}
	return f.OffsetAfter(ending.Text)
}

func (f *file) isEmpty() bool { return f.Head.Start == "" }
func (f *file) isCut() bool   { return f.IsCompressed && f.Length() < 0 }

// isRotated reports whether a file is no longer what a program logs to.
func (f *file) isRotated() bool { return f.name.IsMarked() || f.IsCompressed }

// isFileOf reports whether a source was last seen in this very file, whatever that holds now.
func (f *File) isFileOf(s *ledger.Source) bool { return f.Stamp.SameInode(s.Stamp) && f.Born == s.Born }

// isAsLastSeen reports whether a file has at most been renamed since a source was seen in it.
func (f *File) isAsLastSeen(s *ledger.Source) bool {
	return f.isFileOf(s) && f.Stamp.Size == s.Stamp.Size && f.Stamp.Modified == s.Stamp.Modified
}

// isLaterArchiveOf reports whether a file is an archive that rotation may have made of a source's records since they were last seen.
func (f *file) isLaterArchiveOf(s *source) bool {
	return f.IsCompressed && f.name.IsMarked() && s.Total().Read() > 0 && f.Born >= s.Stamp.Modified && f.compareTimes(s) >= 0
}

// IsUnchanged reports whether a file is, by its stamp alone, exactly a source.
// Each rotation renames every archive, and need not unpack them all.
func (f *File) IsUnchanged(s *ledger.Source) bool {
	isRenamedArchive := f.IsCompressed && f.Name != s.Name() && f.isAsLastSeen(s)
	return s.HasTrustedStamp && !s.Gone && (isRenamedArchive || f.Stamp == s.Stamp && (f.Stamp.Inode != 0 || f.Name == s.Name()))
}

// holds reports whether a file has all that was counted of a source. Only an empty file holds a blank one.
func (v *view) holds(f *file, s *source) bool {
	if f.isEmpty() || s.IsBlank() {
		return f.isEmpty() && s.IsBlank()
	}
	if f.IsUnchanged(s.Source) || f.isFileOf(s.Source) && f.HasOnlyGrown(s.ID) && f.Length() >= s.End() {
		return true
	}
	holds, isChecked := v.holdings[pair{f, s}]
	if !isChecked {
		holds = f.Head.Agrees(s.Head) && f.HasRanges(s.All())
		v.holdings[pair{f, s}] = holds
	}
	return holds
}

// repeats reports whether a file is shorter than what was counted of a source, and starts as that did.
// Only the heads can be compared, since the ledger's checksum covers all that was counted.
func (f *file) repeats(s *source) bool { return f.Head.Agrees(s.Head) && f.Length() < s.End() }

// hasRowsOf reports whether a file starts with most of a table's first rows.
func (v *view) hasRowsOf(f *file, s *source) bool {
	return v.IsTable != nil && f.Head.HasMostLinesOf(s.Head) && v.IsTable(s.Source)
}

// isBackupOf reports whether a file is an earlier version of another, by its name and its first lines.
func (f *file) isBackupOf(other *file) bool {
	return logname.IsBackup(f.Path) && logname.Plain(f.Path) == other.Path && other.Head.HasMostLinesOf(f.Head)
}

// isStartOf reports whether another file starts with all of this one.
func (f *file) isStartOf(other *file) bool {
	return f.Head.Agrees(other.Head) && (f.isEmpty() || other.HasRanges(ledger.Ranges{f.Whole()}))
}

// isRecordedCopyOf reports whether a file is the shorter copy that a source is known to have.
func (f *file) isRecordedCopyOf(s *source) bool {
	if s.Copy.End == 0 || !f.isRotated() || !f.repeats(s) {
		return false
	}
	return f.Length() == s.Copy.End && f.Whole().CRC == s.Copy.CRC
}

// compareTimes compares when a file was last written with when a source was, as last seen. Some compressors keep only seconds.
func (f *file) compareTimes(s *source) int { return compareTimes(f.Stamp.Modified, s.Stamp.Modified) }

func compareTimes(modified, other int64) int {
	const second = int64(time.Second)
	if modified%second == 0 {
		return cmp.Compare(modified/second, other/second)
	}
	return cmp.Compare(modified, other)
}

// wasLive reports whether a source has been a generation of a rotating log.
// A mark before the extension proves nothing by itself.
func (s *source) wasLive() bool {
	return !s.name.IsInfix || slices.ContainsFunc(s.Names, func(name string) bool { return !logname.Parse(name).IsMarked() })
}
