package cli

import (
	"cmp"
	"context"
	"os"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"tally/internal/health"
	"tally/internal/ingest"
	"tally/internal/input"
	"tally/internal/job"
	"tally/internal/query"
	"tally/internal/render"
	"tally/internal/source"
)

// Ingest runs the ingest command.
func Ingest() int { return execute("ingest", ingestCommand) }

// oneOff names the job of a run without --job.
const oneOff = "one-off"

type ingestFlags struct {
	feedFlags
	answer         answerFlags
	dryRun, strict bool
}

func ingestCommand(a *app) *cobra.Command {
	f := &ingestFlags{}
	command := &cobra.Command{
		Use:   "ingest [FILE...]",
		Short: "Count the lines of files and pipes, exactly once",
		Long: `Ingest counts files, directories, globs and pipes into a job's totals. When it
exits 0 they are on disk, and a line that was counted is never counted again.
Without --job it prints a ranking and keeps nothing.

Built-in jobs: ` + job.BuiltinNames() + ".",
		Example: `  ingest --job hobbies --file pages.csv --top 10
  ingest --job chat --follow --file 'logs/*.log'
  ingest sales.csv --key country --measure sum:amount
  ingest --job errors --format access --key path --where 'status>=500' access.log*
  cut -f3 data.tsv | ingest`,
		Args: cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, files []string) error {
			f.Inputs = append(f.Inputs, files...)
			return a.ingest(command, f)
		},
	}
	f.add(command)
	flags := command.Flags()
	flags.StringArrayVarP(&f.Inputs, "file", "f", nil, "a `path` to a file or directory, a quoted glob, or - for standard input (repeats)")
	flags.StringVar(&f.Stream.Name, "stream", "", "read the messages of the JetStream stream of this `name`, and leave them there")
	flags.StringVar(&f.Stream.Subject, "subject", "", "with --stream, read only the subjects that match a `filter` such as 'orders.*'")
	flags.StringVar(&f.Stream.Server.URL, "stream-nats", "", "`URL`s of the NATS that has --stream (TALLY_STREAM_NATS; default: --nats)")
	flags.BoolVar(&f.Follow, "follow", false, "go on counting what is appended, through rotation")
	flags.BoolVar(&f.FromEnd, "from-end", false, "with --follow, skip the lines that files already have, unless the job knows the files")
	flags.BoolVar(&f.Fresh, "fresh", false, "empty the job first")
	flags.BoolVar(&f.Add, "add", false, "count a file that repeats or overwrites a counted one, and keep the old counts too")
	flags.BoolVar(&f.Replace, "replace", false, "count such a file, and take the old counts out")
	flags.StringVar(&f.Source, "source", "", "give the input a `name`; a later input under that name adds only what is new")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show how the first records are read, and store nothing")
	flags.BoolVar(&f.strict, "strict", false, "exit 1 if any record or value is rejected")
	flags.IntVarP(&f.answer.N, "top", "n", 0, "print the top `N` at the end")
	f.answer.add(command, query.Top)
	addOutput(command, &f.answer.output, string(render.Prometheus))
	a.addMetrics(command)
	command.AddCommand(recountCommand(a), forgetCommand(a), dropCommand(a), restoreCommand(a), ingestServeCommand(a))
	return command
}

func (f *ingestFlags) check(command *cobra.Command) error {
	isRanked := !reflect.DeepEqual(f.answer, answerFlags{})
	if !command.Flags().Changed("top") && (len(f.Jobs) == 0 || isRanked) {
		f.answer.N = 10
	}
	if len(f.Inputs) == 0 && f.Stream.Name == "" && !isDevice(os.Stdin) {
		f.Inputs = []string{source.Stdin}
	}
	switch {
	case len(f.Inputs) == 0 && f.Stream.Name == "":
		return job.Mistakef("name the input with --file, or pipe it in. See `ingest --help`")
	case command.Flags().Changed("top") && f.answer.N < 1:
		return job.Mistakef("--top must be 1 or more")
	case f.Add && f.Replace:
		return job.Mistakef("--add and --replace contradict each other: give one")
	case f.dryRun && f.answer.output != "" && f.answer.output != string(render.Table):
		return job.Mistakef("--dry-run prints a table, so --output %s does not apply", f.answer.output)
	case f.FromEnd && !f.Follow:
		return job.Mistakef("--from-end goes with --follow")
	}
	return nil
}

func (a *app) ingest(command *cobra.Command, f *ingestFlags) error {
	start := time.Now()
	if err := f.settle(a); err != nil {
		return err
	}
	if err := cmp.Or(f.settleStream(a.broker), f.check(command)); err != nil {
		return err
	}
	isKept := len(f.Jobs) > 0
	if !isKept {
		f.definition.Name = oneOff
		if f.definition.IsBare() {
			f.definition.Format = "lines"
		}
		f.Jobs = []job.Definition{f.definition}
		if err := a.useScratch(); err != nil {
			return err
		}
	}
	patience := a.countingPatience()
	if f.Follow {
		patience = forever
		a.inputs = &health.Inputs{}
		f.Health = a.inputs
	}
	if f.Follow && isKept {
		a.reloadOnHangUp()
	}
	ctx, err := a.connect(command.Context(), patience)
	if err != nil {
		return err
	}
	f.Stdin = os.Stdin
	f.DataDir = string(a.broker.Dir)
	if f.dryRun {
		return a.dryRun(ctx, f)
	}
	if f.answer.N > 0 { // before the work, and not after it
		f.CheckPlan = func(plan *job.Plan) error { return query.Check(plan, f.answer.Request, a.rankingMemory()) }
	}
	var report *ingest.Report
	if f.Follow {
		report, err = a.follow(ctx, &f.feedFlags)
	} else {
		report, err = a.runWithProgress(ctx, f.Options)
	}
	if err != nil {
		return err
	}
	if f.Follow { // a signal has ended the following, and must not end the ranking too
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), briefly)
		defer cancel()
	}
	printed := a.printTops(ctx, f, report)
	receipt := render.Receipt(report, time.Since(start), isKept)
	a.say(receipt...)
	if !isKept && len(receipt) > 0 {
		a.say("Nothing was stored: --job NAME keeps the totals. Built-in jobs: " + job.BuiltinNames() + ".")
	}
	return cmp.Or(a.failIfPartial(f, report), printed)
}

func (a *app) printTops(ctx context.Context, f *ingestFlags, report *ingest.Report) error {
	client, style := query.New(a.bus), f.answer.style()
	hasRows := false
	for _, j := range report.Jobs {
		f.answer.Job = j.Name
		if f.answer.N == 0 || j.Inputs == 0 && len(report.Refused) > 0 {
			continue
		}
		totals, err := client.Top(ctx, f.answer.request())
		if err != nil {
			return err
		}
		if len(report.Jobs) > 1 && style.Format != render.JSON {
			a.say("Job " + j.Name + ":")
		}
		hasRows = hasRows || totals.Any
		if err := a.print(style, totals); err != nil {
			return f.answer.outcome(hasRows, err)
		}
	}
	return f.answer.outcome(hasRows, nil)
}

// failIfPartial fails a run that has finished, if it left something out.
func (a *app) failIfPartial(f *ingestFlags, report *ingest.Report) (err error) {
	for _, failure := range report.Refused {
		a.log.Error().Msg(withRemedy(failure))
		err = errReported
	}
	for _, j := range report.Jobs {
		if f.strict && j.Rejected > 0 {
			a.log.Error().Msgf("--strict: job %s could not read %d of the input's records or values", j.Name, j.Rejected)
			err = errReported
		}
	}
	return err
}

func (a *app) dryRun(ctx context.Context, f *ingestFlags) error {
	previews, refused, err := input.DryRun(ctx, a.bus, f.Options)
	for i := 0; i < len(previews) && err == nil; i++ {
		if len(f.Jobs) > 1 {
			previews[i].Input += ", job " + previews[i].Plan.Name
		}
		err = render.Preview(os.Stdout, styleOf(""), previews[i])
	}
	if err != nil {
		return err
	}
	a.say("Dry run: nothing was stored.")
	return a.failIfPartial(f, &ingest.Report{Refused: refused})
}
