package migrate

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	"tally/internal/ledger"
	v1 "tally/internal/migrate/v1"
	"tally/internal/parallel"
	"tally/internal/state"
)

// Restore fills an empty store from a cluster's snapshot of any version. It may use a scratch directory.
func Restore(ctx context.Context, store *state.Store, snapshot io.Reader, scratch string, memory int) error {
	frames := bufio.NewReaderSize(snapshot, 256<<10)
	first, err := codec.ReadFrame(frames)
	if err != nil {
		return fmt.Errorf("restoring a snapshot: %w", err)
	}
	// Only the first frame tells the version, so it is put back.
	var start bytes.Buffer
	_ = codec.WriteFrame(&start, first) // a buffer takes all
	whole := io.MultiReader(&start, frames)
	if !v1.Is(first) {
		return store.Restore(whole)
	}
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	old := filepath.Join(scratch, "old")
	if err := unpack(bufio.NewReader(whole), old, memory); err != nil {
		return err
	}
	return copyStore(ctx, old, filepath.Join(scratch, "new"), memory, func(migrated *state.Store) error { return transfer(migrated, store) })
}

// transfer fills an empty store with a snapshot of another.
func transfer(from, to *state.Store) error {
	snapshot, err := from.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	frames := parallel.Pull(snapshot.Write)
	defer frames.Close()
	return to.Restore(frames)
}

// unpack makes the store that a snapshot of version 1 was taken of.
func unpack(frames *bufio.Reader, dir string, memory int) error {
	return unlessFailed(func(fail func(error)) error {
		db, err := pebble.Open(dir, state.PebbleOptions(state.Options{Memory: memory, Fail: fail}))
		if err != nil {
			return err
		}
		return errors.Join(setPairs(db, frames), db.Close())
	})
}

func setPairs(db *pebble.DB, frames *bufio.Reader) error {
	for {
		frame, err := codec.ReadFrame(frames)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		pair, err := v1.Pair(frame)
		if err != nil {
			return err
		}
		if err := db.Set(pair.Key, pair.Value, pebble.NoSync); err != nil {
			return err
		}
	}
}

// Log returns a function that upgrades an entry of a cluster's log, if need be, before a store applies it.
func Log(ctx context.Context, store *state.Store, memory int) func(*codec.Entry) error {
	definitions := map[ledger.ID]string{} // old totals can be converted only with their job's measures
	learn := func(frame []byte) error {
		var answer codec.Answer
		err := codec.Decode(frame, &answer)
		for _, j := range answer.Jobs {
			definitions[j.ID] = j.Definition
		}
		return err
	}
	definitionOf := func(id ledger.ID) (_ string, err error) {
		if definitions[id] == "" {
			err = store.Read(ctx, &codec.Read{Kind: codec.ReadJobs}, learn)
		}
		return definitions[id], err
	}
	return func(entry *codec.Entry) error { return v1.Entry(entry, memory, definitionOf) }
}
