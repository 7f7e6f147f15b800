// Package ledger records what has been counted, and so is the one place that
// removes duplicates. It is pure: every reducer that sees the same log decides alike.
//
// Its types are stored by the numbers in their cbor tags. A new field takes the next number, and no number is used again.
package ledger

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"
)

// An ID names a job, a source, a commit or a stream. IDs are random and never reused.
type ID uint64

// NewID returns a new ID.
func NewID() ID {
	var b [8]byte
	_, _ = rand.Read(b[:]) // never fails
	return ID(binary.LittleEndian.Uint64(b[:]) | 1)
}

// NewIDs returns new IDs that sort next to each other, and so are stored together. Their last digits are random, so that a typing error names none.
func NewIDs(n int) []ID {
	const ownBits = 24
	ids := make([]ID, n)
	first := NewID() >> ownBits
	for i := range ids {
		ids[i] = (first+ID(i))<<ownBits | NewID()&(1<<ownBits-1)
	}
	return ids
}

func (id ID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// A Receipt accounts for records.
type Receipt struct {
	Counted  int64 `cbor:"1,keyasint,omitempty"`
	Skipped  int64 `cbor:"2,keyasint,omitempty"`
	Rejected int64 `cbor:"3,keyasint,omitempty"`
	Dated    int64 `cbor:"4,keyasint,omitempty"` // counted records that are in a time bucket
	NotUTF8  int64 `cbor:"5,keyasint,omitempty"` // times that a key was counted that is not UTF-8
	// BadValues counts the values that a measure could not read. Their records count all the same.
	BadValues int64 `cbor:"6,keyasint,omitempty"`
}

// Read returns the number of records.
func (r Receipt) Read() int64 { return r.Counted + r.Skipped + r.Rejected }

// Faults returns the number of records and values that could not be read.
func (r Receipt) Faults() int64 { return r.Rejected + r.BadValues }

// Plus returns r and s together.
func (r Receipt) Plus(s Receipt) Receipt {
	return Receipt{r.Counted + s.Counted, r.Skipped + s.Skipped, r.Rejected + s.Rejected, r.Dated + s.Dated, r.NotUTF8 + s.NotUTF8, r.BadValues + s.BadValues}
}

// Minus returns r without s.
func (r Receipt) Minus(s Receipt) Receipt {
	return r.Plus(Receipt{-s.Counted, -s.Skipped, -s.Rejected, -s.Dated, -s.NotUTF8, -s.BadValues})
}

// Times returns the receipt of some number of copies of the records.
func (r Receipt) Times(n int64) Receipt {
	return Receipt{n * r.Counted, n * r.Skipped, n * r.Rejected, n * r.Dated, n * r.NotUTF8, n * r.BadValues}
}

// A Kind says how a source's bytes come.
type Kind uint8

// The kinds of source.
const (
	File   Kind = iota
	Pipe        // read once, and never recognised again
	Named       // a pipe that --source names
	Pushes      // all that is pushed to a job
	Stream      // the messages of a user's JetStream stream
)

func (k Kind) String() string {
	return [...]string{"file", "pipe", "pipe", "pushes", "stream"}[min(k, Stream)]
}

// A Description is what ingest says of a source.
type Description struct {
	ID   ID   `cbor:"1,keyasint,omitempty"`
	Kind Kind `cbor:"2,keyasint,omitempty"`
	// Names holds the first name, some later ones, and the present one last.
	Names []string `cbor:"3,keyasint,omitempty"`
	// HasUnits says that the Reading has a currency, which the job's other sources must share.
	HasUnits bool `cbor:"20,keyasint,omitempty"`
	// Reading is how the source is decoded and parsed; see package source.
	Reading string   `cbor:"4,keyasint,omitempty"`
	Notes   []string `cbor:"5,keyasint,omitempty"`
	Head    Head     `cbor:"6,keyasint,omitempty"`
	// Stamp is the file's state when it was last seen. If it is trusted, a file
	// with that stamp has exactly the source's Length bytes.
	Stamp           Stamp `cbor:"7,keyasint,omitempty"`
	HasTrustedStamp bool  `cbor:"8,keyasint,omitempty"`
	Born            int64 `cbor:"9,keyasint,omitempty"` // when the file was made, or 0
	// Gone says that the source's name now holds other content.
	Gone bool `cbor:"10,keyasint,omitempty"`
	// Copy is a rotated copy that is shorter than what was counted. Only End and CRC are set.
	Copy Range `cbor:"11,keyasint,omitempty"`

	// A source is complete once it is not Open and is counted up to Length.
	Open   bool  `cbor:"12,keyasint,omitempty"`
	Length int64 `cbor:"13,keyasint,omitempty"`

	// Host is the machine that last read the source, or empty if that is not known.
	Host string `cbor:"14,keyasint,omitempty"`
	// Target is where the name led, if it was a symbolic link.
	Target string `cbor:"15,keyasint,omitempty"`
	// History is the time of the last write to an earlier generation of the source's
	// log, as far as was seen. It tells rotations from before the first count, which nobody asked for, from later ones.
	History int64 `cbor:"16,keyasint,omitempty"`
	// Log is the name of the log of which the source is a generation, if its first name does not tell.
	Log string `cbor:"17,keyasint,omitempty"`
	// Stream says which messages a source of that kind has.
	Stream Selection `cbor:"21,keyasint,omitempty"`
	// Export is set for the export of a chat.
	Export Export `cbor:"22,keyasint,omitempty"`
	// Server is what --stream-nats was for a stream, without any password or token.
	Server string `cbor:"23,keyasint,omitempty"`
	// Tar is set for a member of a compressed tar that was counted whole.
	Tar Tar `cbor:"24,keyasint,omitzero"`
	// PlainLines, unless it is 0, is how many of the text's lines each stand for one row. Later rows may be
	// folded, so their lines have other numbers, and a longer table does not have the same text at its start.
	PlainLines int64 `cbor:"25,keyasint,omitempty"`
}

// A Tar tells which archive a source is a member of.
type Tar struct {
	// State is a hash of the archive's name and stamp, and of how it was read. Sources is how many of its members count.
	State   uint64 `cbor:"1,keyasint,omitempty"`
	Sources int    `cbor:"2,keyasint,omitempty"`
}

// An Export tells which messages of a chat a source counts; see package overlap.
type Export struct {
	// Group is shared by all exports that may be of one chat. Name is what this one calls its chat, if anything.
	Group string `cbor:"1,keyasint,omitempty"`
	Name  string `cbor:"4,keyasint,omitempty"`
	// First and Last are the earliest and the latest message's Unix time.
	First int64 `cbor:"2,keyasint,omitempty"`
	Last  int64 `cbor:"3,keyasint,omitempty"`
	// Marks has the first message and the last. Of those between it has all, or if IsSampled, evenly spaced ones.
	Marks     []Mark `cbor:"5,keyasint,omitempty"`
	IsSampled bool   `cbor:"6,keyasint,omitempty"`
	// Length is that of the text which this describes.
	Length int64 `cbor:"7,keyasint,omitempty"`
	// Skipped is how many messages at the text's start are left out, since other sources count them.
	Skipped int64 `cbor:"8,keyasint,omitempty"`
	// ReliesOn holds the IDs of those sources' exports. An export keeps its ID when its source gets another.
	ReliesOn []ID `cbor:"9,keyasint,omitempty"`
	ID       ID   `cbor:"10,keyasint,omitempty"`
	// IsUndated says that its dates could have the day or the month first. IsMonthFirst is how the times here take them.
	IsUndated    bool `cbor:"11,keyasint,omitempty"`
	IsMonthFirst bool `cbor:"12,keyasint,omitempty"`
}

// A Mark stands for a message: its Unix time, and hashes of its author and text.
type Mark struct {
	Time   int64  `cbor:"1,keyasint,omitempty"`
	Author uint32 `cbor:"2,keyasint,omitempty"`
	Text   uint32 `cbor:"3,keyasint,omitempty"`
	// Repeat counts the messages before it that are alike in all three, and so tells "ok" from a second "ok" in that minute.
	Repeat uint32 `cbor:"4,keyasint,omitempty"`
}

// A Selection is the messages of a stream that match a filter of subjects, or all if Subject is empty.
type Selection struct {
	Name    string `cbor:"1,keyasint,omitempty"`
	Subject string `cbor:"2,keyasint,omitempty"`
	// Created, in Unix nanoseconds, tells the stream from others that have had its name.
	Created int64 `cbor:"3,keyasint,omitempty"`
}

// String returns the name of the selection's source.
func (s Selection) String() string {
	if s.Subject == "" {
		return "stream:" + s.Name
	}
	return "stream:" + s.Name + ":" + s.Subject
}

// Name returns the source's present name.
func (d *Description) Name() string {
	if len(d.Names) == 0 {
		return ""
	}
	return d.Names[len(d.Names)-1]
}

// A Head is a cheap first test of whether content is a source's.
type Head struct {
	Start string `cbor:"1,keyasint,omitempty"` // the first bytes
	Sum   uint64 `cbor:"2,keyasint,omitempty"` // a hash of the first few KiB, or 0 if the source was shorter
	Lines string `cbor:"3,keyasint,omitempty"` // two bytes of hash for each of the first lines
}

// A Stamp changes whenever a file does.
type Stamp struct {
	Device   uint64 `cbor:"1,keyasint,omitempty"`
	Inode    uint64 `cbor:"2,keyasint,omitempty"`
	Size     int64  `cbor:"3,keyasint,omitempty"`
	Modified int64  `cbor:"4,keyasint,omitempty"`
	Changed  int64  `cbor:"5,keyasint,omitempty"`
}

// SameInode reports whether two stamps are of one inode, which may have been reused.
func (s Stamp) SameInode(t Stamp) bool {
	return s.Inode != 0 && s.Inode == t.Inode && s.Device == t.Device
}

// A Source is one stream of bytes that grows at its end.
type Source struct {
	Description `cbor:"1,keyasint,omitempty"`
	Counted     Ranges  `cbor:"2,keyasint,omitempty"`
	Receipt     Receipt `cbor:"3,keyasint,omitempty"` // of Counted

	// Tail is the last record if it may be unfinished, as in a file that has no final
	// newline. It counts for now, and is replaced when a section reads it again with what followed.
	Tail        Range   `cbor:"4,keyasint,omitempty"`
	TailReceipt Receipt `cbor:"5,keyasint,omitempty"`

	// LastArrival is the one that the next may extend. The store has the others apart.
	LastArrival Arrival `cbor:"6,keyasint,omitzero"`
}

// A Section is what a mapper made of some chunks of one source. It counts whole or not at all.
type Section struct {
	Job     ID      `cbor:"1,keyasint,omitempty"`
	Source  ID      `cbor:"2,keyasint,omitempty"`
	Ranges  Ranges  `cbor:"3,keyasint,omitempty"`
	Receipt Receipt `cbor:"4,keyasint,omitempty"`
	IsTail  bool    `cbor:"5,keyasint,omitempty"`
	// PushKey names a pushed body. It takes the place of offsets in telling duplicates.
	PushKey string `cbor:"6,keyasint,omitempty"`
	// Arrivals has the chunks in which some record was dated by its arrival.
	Arrivals []Arrival `cbor:"7,keyasint,omitempty"`
}

// Total returns the receipt of all that the source counts for.
func (s *Source) Total() Receipt { return s.Receipt.Plus(s.TailReceipt) }

// HasTail reports whether some records count provisionally.
func (s *Source) HasTail() bool { return s.Tail.End > s.Tail.Start }

// All returns the ranges that count, the tail included.
func (s *Source) All() Ranges {
	if s.HasTail() {
		return Union(s.Counted, Ranges{s.Tail})
	}
	return s.Counted
}

// End returns the offset after the last byte that counts.
func (s *Source) End() int64 {
	if len(s.Counted) == 0 {
		return s.Tail.End
	}
	return max(s.Tail.End, s.Counted[len(s.Counted)-1].End)
}

// CountedBytes returns how many bytes count.
func (s *Source) CountedBytes() (size int64) {
	for _, r := range s.Counted {
		if s.Kind == Stream {
			size += r.Bytes
		} else {
			size += r.End - r.Start
		}
	}
	return size + s.Tail.End - s.Tail.Start
}

// Dropped returns how many messages a stream had dropped before they were read.
func (s *Source) Dropped() (count int64) {
	for _, r := range s.Counted {
		count += r.Dropped
	}
	return count
}

// Admits reports whether none of a section is counted already.
func (s *Source) Admits(section Section) bool {
	if len(section.Ranges) == 0 {
		return false
	}
	return s.Kind == Pushes || !slices.ContainsFunc(section.Ranges, s.Counted.Overlaps) && (!section.IsTail || section.Ranges[0].End > s.End())
}

// Admit counts a section if the source admits it. It also reports whether the former tail no longer counts.
func (s *Source) Admit(section Section) (admitted, tailGone bool) {
	if !s.Admits(section) {
		return false, false
	}
	if s.Kind == Pushes { // bodies follow each other in the order of the log
		body := section.Ranges[0]
		body.Start, body.End = s.End(), s.End()+body.End-body.Start
		section.Ranges = Ranges{body}
	}
	if section.IsTail {
		tailGone = s.HasTail()
		s.Tail, s.TailReceipt = section.Ranges[0], section.Receipt
		return true, tailGone
	}
	tailGone = s.HasTail() && section.Ranges.Overlaps(s.Tail)
	if tailGone {
		s.Tail, s.TailReceipt = Range{}, Receipt{}
	}
	s.Counted = Union(s.Counted, section.Ranges)
	s.Receipt = s.Receipt.Plus(section.Receipt)
	return true, tailGone
}

// A Gap is the bytes [Start, End) of a source that are not counted. It starts at a record.
type Gap struct {
	Start, End int64
	Context    int64
	// AtEnd says that End is just the end of the input, and not known to end a record.
	AtEnd bool
}

// Missing returns what is not counted of the source's first length bytes.
func (s *Source) Missing(length int64) (gaps []Gap) {
	counted := s.Counted
	if s.HasTail() && s.Tail.End >= length {
		counted = s.All()
	}
	var next Gap
	for _, r := range counted {
		if next.Start < min(r.Start, length) {
			gaps = append(gaps, Gap{next.Start, min(r.Start, length), next.Context, length < r.Start})
		}
		next = Gap{Start: r.End, Context: r.Context}
	}
	if next.Start < length {
		gaps = append(gaps, Gap{next.Start, length, next.Context, true})
	}
	return gaps
}

// IsComplete reports whether no replay of the source is running or was left unfinished.
func (s *Source) IsComplete() bool { return !s.Open && len(s.Missing(s.Length)) == 0 }

// Describe takes a new description. A source never gets shorter.
func (s *Source) Describe(d Description) {
	if d.Length < s.Length {
		d.Length, d.HasTrustedStamp = s.Length, false
	}
	s.Description = d
}

// Rejects returns the source's first rejected records, with Line counted from 1, or 0 for a folded row.
// Past a gap the lines are not known, so those there are not listed yet.
func (s *Source) Rejects() []Reject {
	all := s.All()
	if len(all) == 0 || all[0].Start > 0 {
		return nil
	}
	rejects := slices.Clone(all[0].Rejects)
	for i := range rejects {
		rejects[i].Line++
		if s.PlainLines > 0 && rejects[i].Line > s.PlainLines {
			rejects[i].Line = 0
		}
	}
	return rejects
}
