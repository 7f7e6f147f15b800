package cli

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"tally/internal/bus"
	"tally/internal/ingest"
	"tally/internal/job"
	"tally/internal/recount"
	"tally/internal/render"
)

func recountCommand(a *app) *cobra.Command {
	f, options := &feedFlags{}, &recount.Options{}
	command := &cobra.Command{
		Use:   "recount --job JOB [FLAGS...]",
		Short: "Change a job, and count its sources again",
		Long: `Recount changes the flags that are given and keeps the rest; an empty value unsets
one. It finds the job's files again, wherever rotation has put them, and counts
them while the job still answers. One write then swaps the two, and running
followers carry on. A change of --keep alone reads nothing.`,
		Example: `  ingest recount --job sales --measure sum:amount
  ingest recount --job paths --where 'status>=500' --as errors
  ingest recount --job paths --keep 90d
  ingest recount --job sales --jobs jobs.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.recount(command, f, *options) },
	}
	f.add(command)
	flags := command.Flags()
	flags.Lookup("job").Usage = "the `name` of the job to change"
	flags.Lookup("jobs").Usage = "take the job's whole new definition from this YAML `file`"
	_ = command.MarkFlagRequired("job") // it exists
	_ = flags.MarkHidden("sheet")
	flags.StringVar(&options.As, "as", "", "store the result as a new job of this `name`, and keep the old one")
	flags.BoolVar(&options.DropMissing, "drop-missing", false, "go on without the sources that cannot be read again")
	flags.StringVar(&f.Stream.Server.URL, "stream-nats", "", "`URL`s of the NATS that has the job's streams (TALLY_STREAM_NATS; default: where they were read)")
	flags.StringArrayVar(&f.Inputs, "search", nil, "also look for the job's files at this `path`: a file, a directory or a quoted glob (repeats)")
	return command
}

// changes returns the job that the flags name, and the definition flags to change in it.
func (f *feedFlags) changes(command *cobra.Command) (given job.Definition, flags []string, err error) {
	given = f.Jobs[0]
	switch {
	case len(f.Jobs) > 1:
		return given, nil, job.Mistakef("recount changes one job at a time")
	case f.ReadAs.Table.Sheet != "":
		return given, nil, job.Mistakef("another sheet is another source: count it with `ingest --sheet`, and take the old one out with `ingest forget`")
	case f.file == "":
		return given, slices.DeleteFunc(job.Flags(), func(flag string) bool { return !command.Flags().Changed(flag) }), nil
	case given.IsBare():
		return given, nil, job.Mistakef("--jobs %s has no definition of job %s", f.file, given.Name)
	}
	given, err = ingest.Define(given)
	return given, slices.DeleteFunc(job.Flags(), func(flag string) bool { return flag == "timezone" && given.Timezone == "" }), err
}

func (a *app) recount(command *cobra.Command, f *feedFlags, options recount.Options) (err error) {
	start := time.Now()
	if err := f.settle(a); err != nil {
		return err
	}
	if options.Given, options.Flags, err = f.changes(command); err != nil {
		return err
	}
	ctx, err := a.connect(command.Context(), a.countingPatience())
	if err != nil {
		return err
	}
	options.Run = f.Options
	options.Run.Jobs = nil
	options.Run.DataDir = string(a.broker.Dir)
	options.StreamServer = func(stored string) bus.Config { return streamServer(cmp.Or(f.streamURL(), stored), a.broker) }
	stop := a.showProgress(ctx, &options.Run)
	result, err := recount.Run(ctx, a.bus, options)
	stop()
	if missing := (*recount.MissingError)(nil); errors.As(err, &missing) {
		for _, line := range render.Losses(missing.Losses) {
			a.log.Error().Msg(line)
		}
	}
	if err == nil {
		a.say(render.Recount(result, time.Since(start))...)
	}
	return err
}
