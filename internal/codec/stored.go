package codec

import (
	"tally/internal/ledger"
	"tally/internal/run"
)

// A Head is the root of a partition's store.
type Head struct {
	Cursor  Position
	Chain   uint64
	Last    ledger.ID // the commit at Cursor
	NextRun uint64
	Clock   int64 // the latest that a commit has told
}

func (*Head) kind() (byte, string) { return 'h', "the store" }

func (h *Head) code(c *coder) {
	c.position(&h.Cursor)
	unsigned(c, &h.Chain)
	c.id(&h.Last)
	unsigned(c, &h.NextRun)
	signed(c, &h.Clock)
}

// Runs names the runs of a job's totals, or of one source's share in them.
type Runs struct {
	Settled []uint64
	Tail    []uint64
}

func (c *coder) runs(r *Runs) {
	list(c, &r.Settled, unsigned[uint64])
	list(c, &r.Tail, unsigned[uint64])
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

func (j *StoredJob) code(c *coder) {
	c.job(&j.Job)
	c.runs(&j.Runs)
	c.flag(&j.Summarized)
	signed(c, &j.Keys, &j.Sum)
	list(c, &j.Best, (*coder).record)
}

// A StoredSource is a source and its share.
type StoredSource struct {
	Job ledger.ID
	ledger.Source
	Runs Runs
}

func (*StoredSource) kind() (byte, string) { return 's', "a stored source" }

func (s *StoredSource) code(c *coder) {
	c.id(&s.Job)
	c.source(&s.Source)
	c.runs(&s.Runs)
}

// A StoredRun describes pages in the store.
type StoredRun struct {
	ID   uint64
	Size int64
	// Alone says that the pages have table files of their own.
	Alone bool
	Index [][]byte
}

func (*StoredRun) kind() (byte, string) { return 'r', "a stored run" }

func (r *StoredRun) code(c *coder) {
	unsigned(c, &r.ID)
	signed(c, &r.Size)
	c.flag(&r.Alone)
	list(c, &r.Index, (*coder).bytes)
}

// An Entry is one key and value of a store, in a snapshot.
type Entry struct{ Key, Value []byte }

func (*Entry) kind() (byte, string) { return 'e', "a snapshot" }

func (e *Entry) code(c *coder) {
	c.bytes(&e.Key)
	c.bytes(&e.Value)
}
