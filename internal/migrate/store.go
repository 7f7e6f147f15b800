package migrate

import (
	"bytes"
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	v1 "tally/internal/migrate/v1"
	"tally/internal/state"
)

// An oldStore is a Pebble database of version 1.
type oldStore struct{ *pebble.DB }

// Scan implements v1.Store.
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

// unlessFailed runs work, and returns its result or else the first error that is passed to fail.
// After such an error, as from a full disk, Pebble's calls may never return, and so work is abandoned.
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
