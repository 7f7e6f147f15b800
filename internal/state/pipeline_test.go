package state_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"tally/internal/bus"
	"tally/internal/ingest"
	"tally/internal/input"
	"tally/internal/job"
	"tally/internal/query"
	"tally/internal/render"
	"tally/internal/state"
	"tally/internal/testbed"
)

func dump(t *testing.T, b *bus.Bus) (testbed.Counts, bool) {
	t.Helper()
	var out bytes.Buffer
	rows := render.NewRows(&out, render.Style{Format: render.TSV})
	totals, err := query.New(b).Dump(t.Context(), query.Request{Job: "wordcount"}, rows)
	if unknown := (*job.UnknownError)(nil); errors.As(err, &unknown) {
		return testbed.Counts{}, false
	}
	testbed.Check(t, errors.Join(err, rows.Close()))
	return testbed.ParseDump(t, out.String()), totals.Complete
}

func TestRunningAgainAfterPowerLossIsExact(t *testing.T) {
	testbed.Seeds(t, 2, func(t *testing.T, random *rand.Rand) {
		bed, text := testbed.New(t), testbed.Words(random, 100<<10, 5000)+"tail"
		want := testbed.CountWords(text)
		options := ingest.Options{
			Jobs: []job.Definition{{Name: "wordcount"}}, Inputs: []string{bed.Write("in", text)}, DataDir: bed.Data,
			Route: []ingest.Route{ingest.Local, ingest.Queue}[random.IntN(2)], Memory: 256 << 10, BlockSize: 16 << 10,
		}
		var mu sync.Mutex
		var cuts []*vfs.MemFS
		disk := state.NewCrashFS()
		b := testbed.Pipeline(t, bed.Data, state.Options{Memory: 16 << 10, FS: errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			mu.Lock()
			defer mu.Unlock()
			if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
				cuts = append(cuts, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(2), RNG: random}))
			}
			return nil
		}))})
		mu.Lock()
		cuts = nil // those of opening the store, which has a test of its own
		mu.Unlock()
		_, err := input.Run(t.Context(), b, options)
		testbed.Check(t, err)
		acknowledged := disk.CrashClone(vfs.CrashCloneCfg{})
		b.Close()

		t.Log(len(cuts), "cuts")
		var partial int
		for _, cut := range append(cuts, acknowledged) {
			b := testbed.Pipeline(t, bed.Data, state.Options{FS: cut})
			got, isComplete := dump(t, b)
			if diff := got.Diff(want); diff != "" && (isComplete || cut == acknowledged) {
				t.Fatalf("after a power cut, complete %v: %s", isComplete, diff)
			} else if diff != "" && len(got) > 0 {
				partial++
			}
			_, err := input.Run(t.Context(), b, options)
			testbed.Check(t, err)
			if got, isComplete = dump(t, b); !isComplete || got.Diff(want) != "" {
				t.Fatalf("after running again, complete %v: %s", isComplete, got.Diff(want))
			}
			b.Close()
		}
		if partial == 0 {
			t.Fatal("no cut fell within the replay")
		}
	})
}
