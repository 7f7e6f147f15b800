package identity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tally/internal/ledger"
)

// Every line of the model has this many bytes, and a number that tells it from all others even if its text does not.
const lineSize = 200

// header is the number of a line that is no record.
const header = 0

// A modelFile is an inode at one moment. It never changes.
type modelFile struct {
	inode          uint64
	born, modified int64
	lines          string // each line's number
	text           []byte
	head           ledger.Head
	isCompressed   bool
	isCut          bool
}

func (f *modelFile) Length() int64 {
	if f.isCut {
		return -1
	}
	return int64(len(f.text))
}

func (f *modelFile) Whole() ledger.Range {
	return ledger.Range{End: int64(len(f.text)), CRC: ledger.Checksum(f.text)}
}

func (f *modelFile) HasRanges(ranges ledger.Ranges) bool {
	return !slices.ContainsFunc(ranges, func(r ledger.Range) bool {
		return r.End > int64(len(f.text)) || ledger.Checksum(f.text[r.Start:r.End]) != r.CRC
	})
}

func (*modelFile) HasOnlyGrown(ledger.ID) bool    { return false }
func (*modelFile) EndingOf(*ledger.Source) Ending { return Ending{} }
func (*modelFile) OffsetAfter([]byte) int64       { return 0 }

// A moment is the model file system between two steps.
type moment struct {
	step   string // the last one
	now    int64
	paths  map[string]*modelFile
	inodes map[int64]*modelFile // by birth, also those that have no path any more
	// truncated holds the length that the log had at each truncation so far.
	truncated []int

	listing  []string
	verdicts map[string][]*Verdict // by the ledger that they are for
}

func (m *moment) List(prefix string) []string {
	if m.listing == nil {
		m.listing = slices.Sorted(maps.Keys(m.paths))
	}
	return slices.DeleteFunc(slices.Clone(m.listing), func(path string) bool { return !strings.HasPrefix(path, prefix) })
}

func (m *moment) hasLine(number byte) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.paths)), func(f *modelFile) bool { return strings.IndexByte(f.lines, number) >= 0 })
}

func (m *moment) File(path string) *File {
	f := m.paths[path]
	if f == nil {
		return nil
	}
	return &File{
		Name: path, Path: path, Born: f.born, Head: f.head, IsCompressed: f.isCompressed, Text: f,
		Stamp: ledger.Stamp{Device: 1, Inode: f.inode, Size: int64(len(f.text)), Modified: f.modified},
		Idle:  time.Duration(m.now - f.modified), Age: time.Duration(m.now - f.born),
	}
}

// A content says how much lines and generations resemble each other.
type content string

const (
	distinct   content = "distinct lines"
	sameHeader content = "one header"
	identical  content = "identical lines"
)

// A history is what programs do to a directory, one system call at a time.
type history struct {
	content content
	moments []*moment
	*moment
	// fates holds, by a line's number, how often it must count.
	fates []fate
}

type fate struct{ least, most int }

var (
	once = fate{1, 1}
	// ifSeen is a line that exists only for a while, in a file of the log.
	ifSeen = fate{0, 1}
	never  = fate{0, 0}
)

func newHistory(c content) *history {
	return &history{content: c, fates: []fate{header: never}, moment: &moment{paths: map[string]*modelFile{}, inodes: map[int64]*modelFile{}}}
}

func (h *history) begin(took time.Duration, step ...any) {
	h.moment = &moment{
		step: strings.TrimSpace(fmt.Sprintln(step...)), now: h.now + int64(took) + 1,
		paths: maps.Clone(h.paths), inodes: maps.Clone(h.inodes), truncated: slices.Clip(h.truncated),
	}
	h.moments = append(h.moments, h.moment)
}

func (h *history) pause() { h.begin(10*time.Second, "pause") }

// put stores a file's next state. A new file takes the lowest free inode, as on ext4.
func (h *history) put(path string, f modelFile) {
	if f.born == 0 {
		f.born, f.inode = h.now, 1
		for files := slices.Collect(maps.Values(h.paths)); slices.ContainsFunc(files, func(other *modelFile) bool { return other.inode == f.inode }); {
			f.inode++
		}
	}
	f.text = nil
	for _, number := range []byte(f.lines) {
		if h.content == identical {
			number = 1
		}
		f.text = fmt.Appendf(f.text, "%*d\n", lineSize-1, number)
	}
	f.head = ledger.HeadOf(f.text)
	h.paths[path], h.inodes[f.born] = &f, &f
}

// set makes a file hold some lines, and creates it if need be.
func (h *history) set(path, lines string) {
	var f modelFile
	if old := h.paths[path]; old != nil {
		f = *old
	}
	if old := h.paths[path]; old != nil && old.lines == lines {
		return
	}
	h.begin(time.Millisecond, path, "has", len(lines), "lines")
	f.lines, f.modified = lines, h.now
	h.put(path, f)
}

// extend returns some lines and then new ones.
func (h *history) extend(lines string, count int, their fate) string {
	next := []byte(lines)
	if lines == "" && count > 0 && h.content == sameHeader {
		next = append(next, header)
		count--
	}
	for range count {
		next = append(next, byte(len(h.fates)))
		h.fates = append(h.fates, their)
	}
	return string(next)
}

func (h *history) write(path string, count int, their fate) {
	h.set(path, h.extend(h.paths[path].lines, count, their))
}

// fill writes a file from its start, as cp does.
func (h *history) fill(path, lines string) {
	h.set(path, "")
	h.set(path, lines[:len(lines)/2])
	h.set(path, lines)
}

func (h *history) rename(from, to string) {
	if f := h.paths[from]; f != nil {
		h.begin(time.Millisecond, "rename", from, to)
		delete(h.paths, from)
		h.paths[to] = f
	}
}

func (h *history) remove(path string) {
	if h.paths[path] != nil {
		h.begin(time.Millisecond, "remove", path)
		delete(h.paths, path)
	}
}

// pack writes an archive of a file, which gets some time unless that is 0.
func (h *history) pack(from, to string, modified int64) {
	original := h.paths[from]
	h.begin(time.Millisecond, "start", to)
	h.put(to, modelFile{modified: h.now, lines: original.lines[:len(original.lines)/2], isCompressed: true, isCut: true})
	archive := *h.paths[to]
	h.begin(time.Millisecond, "finish", to)
	archive.lines, archive.isCut, archive.modified = original.lines, false, cmp.Or(modified, h.now)
	h.put(to, archive)
}

func (h *history) compress(path string, modified int64) {
	h.pack(path, path+".gz", modified)
	h.remove(path)
}
