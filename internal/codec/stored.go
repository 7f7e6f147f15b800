package codec

import (
	"tally/internal/ledger"
)

// A Head is how far a partition's store has applied the log.
type Head struct {
	Cursor Position  `cbor:"1,keyasint,omitempty"`
	Chain  uint64    `cbor:"2,keyasint,omitempty"`
	Last   ledger.ID `cbor:"3,keyasint,omitempty"` // the entry at Cursor
	Clock  int64     `cbor:"4,keyasint,omitempty"` // the latest that a commit has told
}

func (*Head) kind() (byte, string) { return 'h', "the store" }

// A Segment names stored blocks.
type Segment struct {
	_  struct{} `cbor:",toarray"`
	ID uint64   // within its job
	// Source is the one source that all the records came from, or 0.
	Source ledger.ID
	Blocks int
	Size   int64
	// Oldest is the first bucket, or segment.EndBucket if there is none.
	Oldest int64
	// IsLarge says that the blocks have a table file of their own.
	IsLarge bool
}

// A Stack is the segments whose merge is a job's totals, or one source's share in them.
type Stack struct {
	Settled []Segment `cbor:"1,keyasint,omitempty"`
	Tail    []Segment `cbor:"2,keyasint,omitempty"` // of records that count provisionally
}

// A StoredJob is a job and its totals.
type StoredJob struct {
	Status      `cbor:"1,keyasint"`
	Totals      Stack  `cbor:"2,keyasint,omitempty"`
	LastSegment uint64 `cbor:"3,keyasint,omitempty"`
	Imports     int    `cbor:"4,keyasint,omitempty"` // that have been applied
	// LeaseEnd is the Unix time after which the job is dropped if it is still staged, or 0.
	LeaseEnd int64 `cbor:"5,keyasint,omitempty"`
}

func (*StoredJob) kind() (byte, string) { return 'j', "a stored job" }

// A StoredSummary is the census of a job's keys, and the start of its default ranking.
type StoredSummary struct {
	Keys int64    `cbor:"1,keyasint,omitempty"`
	Sum  int64    `cbor:"2,keyasint,omitempty"`
	Best []Record `cbor:"3,keyasint,omitempty"`
}

func (*StoredSummary) kind() (byte, string) { return 'm', "a stored summary" }

// A Record is a segment.Record as it is stored.
type Record struct {
	_     struct{} `cbor:",toarray"`
	Key   []byte
	Count int64
	State []byte
}

// A StoredSource is a source and its share.
type StoredSource struct {
	ledger.Source `cbor:"1,keyasint"`
	Share         Stack `cbor:"2,keyasint,omitempty"`
}

func (*StoredSource) kind() (byte, string) { return 's', "a stored source" }

// A StoredShare reads a StoredSource's share alone, which is several times faster.
type StoredShare struct {
	Share Stack `cbor:"2,keyasint,omitempty"`
}

func (*StoredShare) kind() (byte, string) { return new(StoredSource).kind() }

// Garbage is blocks that no job names, and that are to be deleted.
type Garbage struct {
	Job      ledger.ID `cbor:"1,keyasint,omitempty"`
	Segments []Segment `cbor:"2,keyasint,omitempty"` // none stands for all of the job's
}

func (*Garbage) kind() (byte, string) { return 'g', "a list of unused segments" }

// A Pair is one key and value of a store, in a snapshot.
type Pair struct {
	Key   []byte `cbor:"1,keyasint,omitempty"`
	Value []byte `cbor:"-"`
}

func (*Pair) kind() (byte, string) { return 'e', "a snapshot" }
func (p *Pair) payload() *[]byte   { return &p.Value }
