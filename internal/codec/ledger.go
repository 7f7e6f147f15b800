package codec

import "tally/internal/ledger"

// A Position is a place in the log.
type Position struct {
	Stream   ledger.ID `cbor:"1,keyasint,omitempty"`
	Sequence uint64    `cbor:"2,keyasint,omitempty"`
}

// A Job is a job's entry in the ledger.
type Job struct {
	ID         ledger.ID `cbor:"1,keyasint,omitempty"`
	Name       string    `cbor:"2,keyasint,omitempty"`
	Definition string    `cbor:"3,keyasint,omitempty"` // a job.Definition as JSON
	// Version rises whenever a source is added, forgotten or replayed again, so
	// that partitions on either side of a whole replay are never put together.
	Version uint64 `cbor:"4,keyasint,omitempty"`
	// Horizon is the first bucket that has not expired.
	Horizon int64 `cbor:"5,keyasint,omitempty"`
}
