package codec

import "tally/internal/ledger"

// A Position is a place in the log.
type Position struct {
	Stream   ledger.ID `cbor:"1,keyasint,omitempty"`
	Sequence uint64    `cbor:"2,keyasint,omitempty"`
}

// A Job is the ledger's entry for one generation of a job.
type Job struct {
	ID         ledger.ID `cbor:"1,keyasint,omitempty"`
	Name       string    `cbor:"2,keyasint,omitempty"`
	Definition string    `cbor:"3,keyasint,omitempty"` // a job.Definition as JSON
	// Version rises whenever a source is added, forgotten or replayed again, so
	// that partitions on either side of a whole replay are never put together.
	Version uint64 `cbor:"4,keyasint,omitempty"`
	// Horizon is the first bucket that has not expired.
	Horizon int64 `cbor:"5,keyasint,omitempty"`
	// IsStaged marks a generation that is being counted beside the job of its name. Only reads that give its ID see it,
	// until a Swap puts it in that job's place.
	IsStaged bool `cbor:"6,keyasint,omitempty"`
	// Replaced is the generation whose place this one took, so that those who fed that one can carry on.
	Replaced ledger.ID `cbor:"7,keyasint,omitempty"`
}
