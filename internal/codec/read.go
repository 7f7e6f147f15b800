package codec

import (
	"tally/internal/ledger"
	"tally/internal/rank"
	"tally/internal/rollup"
	"tally/internal/segment"
)

// A ReadKind says what a Read asks for.
type ReadKind uint8

// The kinds of read. Each answer has the job's status.
const (
	ReadJobs    ReadKind = iota // every job, or the named one
	ReadSources                 // those of Read.Sources and Read.Lookup, or else all; and the receipts of Read.Keys as pushes
	ReadTop                     // the best records, which have in the place of a state what it comes to: see measure.AppendValues
	ReadKeys                    // a record for each of Read.Keys
	ReadDump                    // the answer is followed by pages of the keys from Read.Keys[0] on
	ReadSeries                  // for each step, a record for each of Read.Keys, or one for all keys together
	ReadExtent
	// The answer to these has no status. It is followed by the records of a backup, from Read.Hold.
	ReadHeldLedger
	ReadHeldShares
)

// A Read asks one partition for its totals.
type Read struct {
	Kind ReadKind
	// At is the place in the log that the partition must reach first.
	At  Position
	Job string
	// Generation, if it is set, is the ID that the job must have. It may be a staged one's.
	Generation ledger.ID
	Hold       ledger.ID `cbor:",omitempty"`

	// Rollup applies to ReadTop and ReadDump.
	Rollup   rollup.Spec `cbor:",omitzero"`
	Question rank.Question
	// Edges is empty for all time. Otherwise each two in a row are a window of buckets.
	Edges   []int64
	Keys    [][]byte
	Sources []ledger.ID
	// Lookup asks for the sources that have one of these index keys; see ledger.Description.IndexKeys.
	Lookup []string
	// Except are sources that the asker has already, and that Lookup is to leave out.
	Except []ledger.ID `cbor:",omitempty"`
	// IsBrief leaves out of the sources all of their descriptions but the ID.
	IsBrief bool `cbor:",omitempty"`
	// WithArrivals adds the arrivals of all sources to the answer of a ReadSources for all.
	WithArrivals bool `cbor:",omitempty"`
}

func (*Read) kind() (byte, string) { return 'R', "a read" }
func (r *Read) isValid() bool {
	return len(r.Edges) != 1 && (!r.Rollup.CountsOnly || r.Kind == ReadDump || r.Kind == ReadTop) && (!r.Rollup.ByStep || len(r.Edges) > 1)
}

// A Status is a job and the sum of its sources.
type Status struct {
	Job        `cbor:"1,keyasint"`
	Sources    int            `cbor:"2,keyasint,omitempty"`
	Unfinished int            `cbor:"3,keyasint,omitempty"`
	Receipt    ledger.Receipt `cbor:"4,keyasint,omitempty"`
	// Follower is the last one that started on the job, whether it still runs or not.
	Follower Process `cbor:"5,keyasint,omitzero"`
}

// A Process is one on some host.
type Process struct {
	Host string `cbor:"1,keyasint,omitempty"`
	PID  int    `cbor:"2,keyasint,omitempty"`
}

// A Push is the receipt of a pushed body.
type Push struct {
	Key     string         `cbor:"1,keyasint,omitempty"`
	Time    int64          `cbor:"2,keyasint,omitempty"` // Unix
	Size    int64          `cbor:"3,keyasint,omitempty"`
	CRC     uint32         `cbor:"4,keyasint,omitempty"`
	Receipt ledger.Receipt `cbor:"5,keyasint,omitempty"`
}

func (*Push) kind() (byte, string) { return 'k', "a push's receipt" }

// A SourceArrival is an arrival as it is stored.
type SourceArrival struct {
	Source  ledger.ID      `cbor:"1,keyasint,omitempty"`
	Arrival ledger.Arrival `cbor:"2,keyasint,omitzero"`
}

func (*SourceArrival) kind() (byte, string) { return 'a', "a time of arrival" }

// An Answer is one partition's reply to a Read.
type Answer struct {
	// At is how far the partition had read. Chain digests the commits up to
	// there, so that partitions which saw different logs are found out.
	At    Position
	Chain uint64

	Jobs []Status // empty if there is no such job
	// Staged is the generation that a recount is counting beside the job whose sources were read, if any.
	Staged   Job `cbor:",omitzero"`
	Sources  []ledger.Source
	Pushes   []Push
	Arrivals map[ledger.ID]ledger.Arrivals `cbor:",omitempty"` // by source
	segment.Census
	Records []segment.Record
	Extent  segment.Window
}

func (*Answer) kind() (byte, string) { return 'A', "an answer" }

// A ReplyState says what a Reply is.
type ReplyState uint8

// The states of a reply.
const (
	ReplyMore    ReplyState = iota // data, after which the reducer waits to be asked for more
	ReplyLast                      // the last data
	ReplyWorking                   // a sign of life
	ReplyFailed                    // Data is an error's text
	ReplyAgain                     // the same, of an error that may pass
	ReplyRest                      // a long read came in part, and the reducer asks for its bytes from Offset on
)

// A Reply is one message of the stream of frames that answers a Read.
type Reply struct {
	From   ledger.ID // tells two holders of a partition apart
	State  ReplyState
	Offset int    `cbor:",omitempty"`
	Code   Code   `cbor:",omitzero"` // of an error
	Data   []byte `cbor:"-"`
}

func (*Reply) kind() (byte, string) { return 'Y', "a reply" }
func (r *Reply) payload() *[]byte   { return &r.Data }
