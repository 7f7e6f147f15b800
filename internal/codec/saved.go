package codec

import "tally/internal/ledger"

// A Saved is one record of a backup. It is one of these, in the order in which they come:
//
//   - the start, with Partitions
//   - a Job, and then each of its sources, arrivals and pushes
//   - a segment of a source's share, which is followed by a frame for each of its Blocks
//   - the end of the ledger, or of one partition's segments, with IsEnd
type Saved struct {
	Partitions int `cbor:"1,keyasint,omitempty"`

	Job *Status `cbor:"2,keyasint,omitempty"`
	// Of is the job of a source, an arrival, a push or a segment.
	Of      ledger.ID      `cbor:"3,keyasint,omitempty"`
	Source  *ledger.Source `cbor:"4,keyasint,omitempty"`
	Push    *Push          `cbor:"5,keyasint,omitempty"`
	Arrival *SourceArrival `cbor:"10,keyasint,omitempty"`

	Blocks int       `cbor:"6,keyasint,omitempty"`
	From   ledger.ID `cbor:"7,keyasint,omitempty"` // the segment's source
	IsTail bool      `cbor:"8,keyasint,omitempty"`

	IsEnd bool `cbor:"9,keyasint,omitempty"`
}

func (*Saved) kind() (byte, string) { return 'B', "a backup" }
