package codec

import (
	"tally/internal/ledger"
	"tally/internal/run"
)

// A Head is the root of a partition's store.
type Head struct {
	Cursor  Position  `cbor:"1,keyasint,omitempty"`
	Chain   uint64    `cbor:"2,keyasint,omitempty"`
	Last    ledger.ID `cbor:"3,keyasint,omitempty"` // the commit at Cursor
	NextRun uint64    `cbor:"4,keyasint,omitempty"`
	Clock   int64     `cbor:"5,keyasint,omitempty"` // the latest that a commit has told
}

func (*Head) kind() (byte, string) { return 'h', "the store" }

// Runs names the runs of a job's totals, or of one source's share in them.
type Runs struct {
	Settled []uint64
	Tail    []uint64
}

// A StoredJob is a job and its totals.
type StoredJob struct {
	Job
	Runs Runs
	// If Summarized, the census is of all keys and Best starts the default ranking.
	Summarized bool
	run.Census
	Best []run.Record
}

func (*StoredJob) kind() (byte, string) { return 'j', "a stored job" }

// A StoredSource is a source and its share.
type StoredSource struct {
	Job           ledger.ID
	ledger.Source `cbor:"Source"`
	Runs          Runs
}

func (*StoredSource) kind() (byte, string) { return 's', "a stored source" }

// A StoredRun describes pages in the store.
type StoredRun struct {
	ID   uint64
	Size int64
	// Alone says that the pages have table files of their own.
	Alone bool
	Index [][]byte
}

func (*StoredRun) kind() (byte, string) { return 'r', "a stored run" }

// A Pair is one key and value of a store, in a snapshot.
type Pair struct {
	Key   []byte `cbor:"1,keyasint,omitempty"`
	Value []byte `cbor:"-"`
}

func (*Pair) kind() (byte, string) { return 'e', "a snapshot" }
func (p *Pair) payload() *[]byte   { return &p.Value }
