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
	// Source is the one source whose share may name the segment, or 0.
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

// List returns the list of tails, or else the other.
func (s *Stack) List(isTail bool) *[]Segment {
	if isTail {
		return &s.Tail
	}
	return &s.Settled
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
	StoredShare
}

func (*StoredSource) kind() (byte, string) { return 's', "a stored source" }

// A StoredShare is what a source has added to the totals. It reads a StoredSource without the source, which is several times faster.
type StoredShare struct {
	Share Stack `cbor:"2,keyasint,omitempty"`
	// The records that are in bundles, and so not in Share.
	BundledSettled Membership `cbor:"3,keyasint,omitzero"`
	BundledTail    Membership `cbor:"4,keyasint,omitzero"`
}

// Bundled returns the membership of the source's tail, or else of its settled records.
func (s *StoredShare) Bundled(isTail bool) *Membership {
	if isTail {
		return &s.BundledTail
	}
	return &s.BundledSettled
}

// A Membership names the keeper of a bundle, which is its first member. Only the keeper's has the bundle.
type Membership struct {
	Keeper ledger.ID     `cbor:"1,keyasint,omitempty"`
	Bundle *StoredBundle `cbor:"2,keyasint,omitempty"`
}

// A StoredBundle is the totals of several sources, and for each segment of those its breakdown by member.
type StoredBundle struct {
	Members    []ledger.ID `cbor:"1,keyasint,omitempty"`
	Measures   []string    `cbor:"2,keyasint,omitempty"` // see Bundle
	Totals     []Segment   `cbor:"3,keyasint,omitempty"`
	Breakdowns []Segment   `cbor:"4,keyasint,omitempty"`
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
