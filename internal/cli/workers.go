package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/datadir"
	"tally/internal/job"
	"tally/internal/mapper"
	"tally/internal/reducer"
	"tally/internal/state"
)

// Mapper runs the mapper command.
func Mapper() int {
	return execute("mapper", func(a *app) *cobra.Command {
		return a.service(&cobra.Command{
			Use:   "mapper",
			Short: "Turn lines from the work queue into keyed records",
			Long: `Mapper takes chunks of lines from the work queue, combines them, and commits
keyed records to the log. Start more and they share the work.`,
			Example: `  mapper                                # help whatever uses the default data directory
  mapper --nats nats://nats-1:4222 --metrics :9090`,
		}, a.runMapper)
	})
}

func (a *app) runMapper(ctx context.Context) error {
	self := bus.NewWorker(bus.MapperRole)
	leave, err := a.bus.Workers.Attend(bus.MapperRole, func() codec.Worker { return self })
	if err != nil {
		return err
	}
	defer leave()
	a.log.Info().Msg("mapping")
	return mapper.Serve(ctx, a.bus, a.mapperMemory())
}

// Reducer runs the reducer command.
func Reducer() int {
	return execute("reducer", func(a *app) *cobra.Command {
		return a.service(&cobra.Command{
			Use:     "reducer",
			PreRunE: func(command *cobra.Command, _ []string) error { return a.prepareReducer(command.Context()) },
			Short:   "Keep the running totals and answer queries",
			Long: `Reducer applies keyed records to the totals in its data directory and answers
queries. With --nats, start more and they share the partitions. Without it, the
reducer hosts the data directory, or stands by until its present host ends.`,
			Example: `  reducer                               # keep the default data directory open
  reducer --nats nats://nats-1:4222 --data /var/lib/tally --metrics :9090`,
		}, a.runReducer)
	})
}

// prepareReducer claims the directory of a cluster's reducer, before a first connection would make the cluster.
func (a *app) prepareReducer(ctx context.Context) (err error) {
	if !a.broker.IsCluster() {
		return nil
	}
	if err := datadir.BecomeOwner(a.dataPath()); err != nil {
		return err
	}
	if a.broker.Dir, err = a.dataDir(ctx); err != nil {
		return err
	}
	if a.broker.Dir.IsEmbedded() {
		return job.Mistakef("%s holds the totals of an embedded set-up, which a cluster does not read: give the reducer an empty --data, "+
			"and move them with `query backup` and `ingest restore`", a.broker.Dir)
	}
	return nil
}

func (a *app) runReducer(ctx context.Context) error {
	dir := a.broker.Dir
	if !a.bus.IsCluster() {
		a.log.Info().Str("data", string(dir)).Msg("ready")
		<-ctx.Done()
		return nil
	}
	a.log.Info().Str("data", string(dir)).Msg("joining the cluster")
	return reducer.Serve(ctx, a.bus, dir, state.Options{Memory: a.storeMemory() + a.mapperMemory()/2}) // there is no mapper beside it
}

// service makes a command connect, and then run until a signal stops it, which is no failure.
func (a *app) service(command *cobra.Command, run func(context.Context) error) *cobra.Command {
	command.Args = cobra.NoArgs
	a.addMetrics(command)
	a.isService = a.isService || command.Use == a.name
	command.RunE = func(command *cobra.Command, _ []string) error {
		a.reloadOnHangUp()
		ctx, err := a.connect(command.Context(), forever)
		if err == nil {
			err = cmp.Or(run(ctx), context.Cause(ctx))
		}
		if errors.Is(err, errInterrupted) {
			a.log.Info().Msg("stopped")
			return nil
		}
		return err
	}
	return command
}
