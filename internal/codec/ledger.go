package codec

import (
	"cmp"

	"tally/internal/ledger"
)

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
	// Origin is the job's first generation if this one is a recount, so that those who fed an earlier one can carry on.
	Origin ledger.ID `cbor:"7,keyasint,omitempty"`
	// RecountedOn is the host of that recount, which could not read the files of other hosts.
	RecountedOn string `cbor:"8,keyasint,omitempty"`
}

// FirstGeneration returns what all generations of one job have in common.
func (j Job) FirstGeneration() ledger.ID { return cmp.Or(j.Origin, j.ID) }
