// Package host runs the workers of an embedded broker.
package host

import (
	"context"
	"sync"

	"tally/internal/bus"
	"tally/internal/datadir"
	"tally/internal/mapper"
	"tally/internal/reducer"
	"tally/internal/state"
)

// Workers returns a bus.Config.Host that runs the reducer and a mapper.
func Workers(dir datadir.Dir, store state.Options, mapperMemory int) func(*bus.Bus) (stop func(), err error) {
	return func(b *bus.Bus) (func(), error) {
		stopReducer, err := reducer.Host(b, dir.Totals(), store)
		if err != nil {
			return nil, err
		}
		ctx, cancel := b.Bind(context.Background())
		var mapping sync.WaitGroup
		mapping.Go(func() {
			if err := mapper.Serve(ctx, b, mapperMemory); err != nil {
				b.Fail(err)
			}
		})
		b.Logger().Debug().Str("data", string(dir)).Msg("hosting the broker, a mapper and the reducer")
		return func() { cancel(); stopReducer(); mapping.Wait() }, nil
	}
}
