package codec

import (
	"cmp"
	"hash/crc32"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"tally/internal/ledger"
)

// Partition returns the partition of a key, given without its time prefix. It never changes.
func Partition(key []byte, partitions int) int {
	if partitions == 1 {
		return 0
	}
	return int(xxh3.Hash(key) % uint64(partitions))
}

// A Chunk is whole records of one source, with all that a mapper needs to count them.
type Chunk struct {
	Job        ledger.ID `cbor:"1,keyasint,omitempty"`
	Source     ledger.ID `cbor:"2,keyasint,omitempty"`
	Definition string    `cbor:"3,keyasint,omitempty"` // a job.Definition as JSON
	Dialect    string    `cbor:"4,keyasint,omitempty"` // a format.Dialect as JSON

	Offset  int64 `cbor:"5,keyasint,omitempty"`
	Context int64 `cbor:"6,keyasint,omitempty"` // the format's, at Offset
	After   int64 `cbor:"7,keyasint,omitempty"` // the format's context at the end of Data
	// Arrival is the Unix time at which live bytes came, or 0 in a replay.
	Arrival int64  `cbor:"8,keyasint,omitempty"`
	IsTail  bool   `cbor:"9,keyasint,omitempty"`
	PushKey string `cbor:"10,keyasint,omitempty"`
	// More hints that other chunks follow at once, so that combining with them will pay.
	More bool `cbor:"11,keyasint,omitempty"`
	// IsSmall hints that the chunk is all of a small source, or its tail, and that there are others like it.
	IsSmall bool `cbor:"15,keyasint,omitempty"`
	// IsSteady hints that no line of a table's chunk is a header.
	IsSteady bool   `cbor:"16,keyasint,omitempty"`
	Data     []byte `cbor:"-"`

	// A chunk of a stream stands for some sequences after Offset. Data is the texts of its messages.
	Sequences int64     `cbor:"12,keyasint,omitempty"`
	Messages  []Message `cbor:"13,keyasint,omitempty"`
	// Dropped is how many of the sequences the stream no longer had.
	Dropped int64 `cbor:"14,keyasint,omitempty"`
}

// End returns the offset in the source after the chunk.
func (k *Chunk) End() int64 { return k.Offset + cmp.Or(k.Sequences, int64(len(k.Data))) }

// A Message is one of a stream's, in a chunk. No record goes on from one into the next.
type Message struct {
	_       struct{} `cbor:",toarray"`
	Place   int64    // among the chunk's sequences, from 0
	End     int      // of its text in the chunk's Data
	Arrival int64    // the Unix time at which the stream stored it
	Subject string   // if the job reads it
	// Refusal says why it is rejected whole. It then has no text.
	Refusal string
}

func (*Chunk) kind() (byte, string) { return 'C', "a chunk" }
func (k *Chunk) payload() *[]byte   { return &k.Data }

func (k *Chunk) isValid() bool {
	end := 0
	for _, m := range k.Messages {
		if m.End < end {
			return false
		}
		end = m.End
	}
	return 0 <= k.Offset && k.Offset < 1<<62 && len(k.Data) > 0 && k.Sequences >= 0 && (k.Sequences == 0 || end == len(k.Data))
}

// A Commit is what changes at once. Every partition applies its members in this order.
type Commit struct {
	Drop []ledger.ID `cbor:"1,keyasint,omitempty"`
	// Define adds jobs whose names are free. A staged one takes the place of any that was staged under its name.
	Define   []Job            `cbor:"2,keyasint,omitempty"`
	Updates  []Update         `cbor:"3,keyasint,omitempty"`
	Sections []ledger.Section `cbor:"4,keyasint,omitempty"`
	Imports  []Import         `cbor:"6,keyasint,omitempty"`
	Bundles  []Bundle         `cbor:"10,keyasint,omitempty"`
	Swaps    []Swap           `cbor:"7,keyasint,omitempty"`
	// Clock is the sender's Unix time, or 0. It is how long-past pushes and leases are let go.
	Clock int64 `cbor:"5,keyasint,omitempty"`
	// Hold makes every partition keep all that it has at this commit under an ID, for a backup, until a Release of that ID.
	Hold    ledger.ID `cbor:"8,keyasint,omitempty"`
	Release ledger.ID `cbor:"9,keyasint,omitempty"`
}

// A Bundle is the sections of several sources of one job, whose totals were added up together. They count all or
// none. Either all are tails or none is, and no source has two.
type Bundle struct {
	Sections []ledger.Section `cbor:"1,keyasint,omitempty"`
	// Measures are the job's, as KIND:FIELD. With them the bundle can be unpacked even where the job does not compile.
	Measures []string `cbor:"2,keyasint,omitempty"`
}

// An Update changes one job's sources.
type Update struct {
	Job ledger.ID `cbor:"1,keyasint,omitempty"`
	// An update that adds sources applies only at this version of the job, so
	// that two first runs cannot both register one file.
	Version  uint64               `cbor:"2,keyasint,omitempty"`
	Forget   []ledger.ID          `cbor:"3,keyasint,omitempty"`
	Add      []ledger.Description `cbor:"4,keyasint,omitempty"`
	Describe []ledger.Description `cbor:"5,keyasint,omitempty"`
	// Expire raises the job's horizon to Horizon. It needs the version, since the job's keep may have changed.
	Expire  bool  `cbor:"6,keyasint,omitempty"`
	Horizon int64 `cbor:"7,keyasint,omitempty"`
	// Definition replaces the job's with one that counts alike, such as one with another keep. It too needs the version.
	Definition string `cbor:"8,keyasint,omitempty"`
	// Renew starts a staged generation's Lease anew.
	Renew bool `cbor:"9,keyasint,omitempty"`
	// Follower, unless it is zero, has started on the job.
	Follower Process `cbor:"10,keyasint,omitzero"`
}

// Lease is how long a staged generation stays after it was last renewed, by the clocks in the log.
// It is how that of a killed recount goes away.
const Lease = 15 * time.Minute

// An Import adds to a job what was counted elsewhere: a source with its ledger entry, if the job lacks it, and
// the part's segments for that source's share.
type Import struct {
	Job ledger.ID `cbor:"1,keyasint,omitempty"`
	// Index numbers a job's imports from 0. Only the next one applies, so that none counts twice.
	Index  int           `cbor:"2,keyasint,omitempty"`
	Source ledger.Source `cbor:"3,keyasint,omitzero"`
	IsTail bool          `cbor:"4,keyasint,omitempty"`
	Pushes []Push        `cbor:"5,keyasint,omitempty"`
	// Arrivals are the source's.
	Arrivals []ledger.Arrival `cbor:"6,keyasint,omitempty"`
}

// A Swap makes a staged generation the job of its name, and drops the one that was.
// It applies only if that one is Replaces, at Version, or if there is none and Replaces is 0.
type Swap struct {
	Job      ledger.ID `cbor:"1,keyasint,omitempty"`
	Replaces ledger.ID `cbor:"2,keyasint,omitempty"`
	Version  uint64    `cbor:"3,keyasint,omitempty"`
}

func (*Commit) kind() (byte, string) { return 'M', "a commit" }

func (m *Commit) isValid() bool {
	isBad := func(s ledger.Section) bool { return !s.Ranges.IsValid() }
	isBadBundle := func(b Bundle) bool { return len(b.Sections) == 0 || slices.ContainsFunc(b.Sections, isBad) }
	return !slices.ContainsFunc(m.Sections, isBad) && !slices.ContainsFunc(m.Bundles, isBadBundle)
}

// A Piece is one message of the log: some bytes of a Part or of a Commit.
type Piece struct {
	Commit ledger.ID `cbor:"1,keyasint,omitempty"`
	// Sizes is set in a batch's last message alone. It holds the bytes of each
	// partition's part, then of the commit.
	Sizes []int `cbor:"2,keyasint,omitempty"`
	// Messages is the number of messages in the batch, also in the last alone.
	Messages int    `cbor:"3,keyasint,omitempty"`
	CRC      uint32 `cbor:"4,keyasint,omitempty"` // of Data
	// Fragment is in the last alone too.
	Fragment Fragment `cbor:"5,keyasint,omitzero"`
	Data     []byte   `cbor:"-"`
}

func (*Piece) kind() (byte, string) { return 'L', "a message of the log" }
func (p *Piece) payload() *[]byte   { return &p.Data }
func (p *Piece) isValid() bool      { return p.CRC == ledger.Checksum(p.Data) }

// Append appends the encoding of the piece with some data, which it copies once.
func (p Piece) Append(dst []byte, data Rope) []byte {
	for _, bytes := range data {
		p.CRC = crc32.Update(p.CRC, crc32.IEEETable, bytes)
	}
	dst = Append(dst, &p)
	for _, bytes := range data {
		dst = append(dst, bytes...)
	}
	return dst
}
