package state

import (
	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// A followed file gains an arrival each minute. They have keys of their own, since its source is written again with every commit.

// keepArrivals stores those of a section or an import.
func (j *jobChange) keepArrivals(source *sourceState, arrivals []ledger.Arrival) {
	if source.Kind != ledger.File { // nothing else can be read again
		return
	}
	for _, next := range arrivals {
		source.LastArrival = source.LastArrival.Then(next)
		k := key(arrivalKey, j.ID, uint64(source.ID), uint64(source.LastArrival.Start))
		j.put(k, &codec.SourceArrival{Source: source.ID, Arrival: source.LastArrival})
	}
}

func (j *jobChange) dropArrivals(source *sourceState) {
	if source.LastArrival != (ledger.Arrival{}) {
		j.removeAll(prefixed(key(arrivalKey, j.ID, uint64(source.ID))))
	}
}

// findArrivals returns those of all of a job's sources.
func findArrivals(from pebble.Reader, job ledger.ID) (map[ledger.ID]ledger.Arrivals, error) {
	found := map[ledger.ID]ledger.Arrivals{}
	return found, each(from, key(arrivalKey, job), func(_ []byte, stored *codec.SourceArrival) error {
		found[stored.Source] = append(found[stored.Source], stored.Arrival)
		return nil
	})
}
