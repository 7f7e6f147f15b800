package testbed

import (
	"cmp"
	"testing"

	"github.com/rs/zerolog"

	"tally/internal/bus"
	"tally/internal/datadir"
	"tally/internal/host"
	"tally/internal/state"
)

// Memory is the budget of a Pipeline's mapper and store, and a fit one for ingest.Options.
const Memory = 64 << 20

// Pipeline joins or hosts the embedded pipeline of a data directory, within
// this process. The zero options serve. Closing the bus stops it, as the test's end does.
func Pipeline(t testing.TB, data string, store state.Options) *bus.Bus {
	t.Helper()
	dir, err := datadir.Claim(data)
	Check(t, err)
	store.Memory = cmp.Or(store.Memory, Memory)
	b, err := bus.Connect(t.Context(), bus.Config{
		Dir: dir, Host: host.Workers(dir, store, store.Memory),
		QueueSize: 64 << 20, LogSize: 96 << 20, Patience: Deadline, Log: zerolog.Nop(),
	})
	Check(t, err)
	t.Cleanup(b.Close)
	return b
}
