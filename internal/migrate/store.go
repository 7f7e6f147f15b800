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
	"tally/internal/state"
)

// An oldStore is a Pebble database of version 1.
type oldStore struct{ *pebble.DB }

func (old oldStore) Scan(prefix []byte, use func([]byte) error) error {
	iterator, err := old.NewIter(&pebble.IterOptions{LowerBound: prefix})
	if err != nil {
		return err
	}
	for ok := iterator.First(); ok && err == nil && bytes.HasPrefix(iterator.Key(), prefix); ok = iterator.Next() {
		err = use(iterator.Value())
	}
	return errors.Join(err, iterator.Close())
}

// unlessFailed runs work, which gets a function for faults after which Pebble's calls may never return.
func unlessFailed(work func(fail func(error)) error) error {
	ended := make(chan error, 1)
	end := func(err error) {
		select {
		case ended <- err:
		default:
		}
	}
	go func() { end(work(end)) }()
	return <-ended
}

// copyStore makes a store of today from one of version 1, and passes it to use before it is closed.
func copyStore(ctx context.Context, from, to string, memory int, use func(*state.Store) error) error {
	return unlessFailed(func(fail func(error)) error {
		settings := state.PebbleOptions(state.Options{Memory: memory, Fail: fail})
		settings.ReadOnly = true
		old, err := pebble.Open(from, settings)
		if err != nil {
			return err
		}
		defer old.Close()
		store, err := state.Open(to, state.Options{Memory: memory, KeepsCursor: true, Changed: func(string) {}, Fail: fail})
		if err != nil {
			return err
		}
		head, err := v1.Replay(oldStore{old}, memory/2, func(entry *codec.Entry) error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return store.Apply(entry)
		})
		if err == nil {
			store.SetHead(head)
			err = use(store)
		}
		return errors.Join(err, store.Close())
	})
}

// Restore fills an empty store from a cluster's snapshot of any version. It may use a scratch directory.
func Restore(ctx context.Context, store *state.Store, snapshot io.Reader, scratch string, memory int) error {
	frames := bufio.NewReaderSize(snapshot, 256<<10)
	first, err := codec.ReadFrame(frames)
	if err != nil {
		return fmt.Errorf("restoring a snapshot: %w", err)
	}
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
	return copyStore(ctx, old, filepath.Join(scratch, "new"), memory, func(migrated *state.Store) error {
		snapshot, err := migrated.Snapshot()
		if err != nil {
			return err
		}
		defer snapshot.Close()
		reader, writer := io.Pipe()
		restored := make(chan error)
		go func() {
			err := store.Restore(reader)
			_ = reader.CloseWithError(err)
			restored <- err
		}()
		_ = writer.CloseWithError(snapshot.Write(writer))
		return <-restored
	})
}

// unpack makes the store that a snapshot of version 1 was taken of.
func unpack(frames *bufio.Reader, dir string, memory int) error {
	return unlessFailed(func(fail func(error)) error {
		db, err := pebble.Open(dir, state.PebbleOptions(state.Options{Memory: memory, Fail: fail}))
		if err != nil {
			return err
		}
		for err == nil {
			var frame []byte
			var pair codec.Pair
			if frame, err = codec.ReadFrame(frames); err == nil {
				pair, err = v1.Pair(frame)
			}
			if err == nil {
				err = db.Set(pair.Key, pair.Value, pebble.NoSync)
			}
		}
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return errors.Join(err, db.Close())
	})
}

// Log returns a function that upgrades an entry of a cluster's log, if need be, before a store applies it.
func Log(ctx context.Context, store *state.Store, memory int) func(*codec.Entry) error {
	definitions := map[ledger.ID]string{}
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
