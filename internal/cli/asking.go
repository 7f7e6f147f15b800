package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/query"
	"tally/internal/render"
)

// errHasRows is an answer that --fail-if-any objects to.
var errHasRows = errors.New("the answer has rows")

// A queryRun holds the client and the flags of one query command.
type queryRun struct {
	*query.Client
	answerFlags
	wait bool
	// watch makes the question outlast any outage.
	watch bool
}

// answerFlags are what the query commands share with `ingest --top`.
type answerFlags struct {
	query.Request
	output    string
	failIfAny bool
}

func (f *answerFlags) style() render.Style { return styleOf(f.output) }

// request asks for shares only if they will be shown.
func (f *answerFlags) request() query.Request {
	r := f.Request
	r.Shares = f.style().Format == render.Table
	return r
}

// outcome returns the error with which --fail-if-any ends a command, or else that of writing the rows.
func (f *answerFlags) outcome(hasRows bool, written error) error {
	if f.failIfAny && hasRows && (written == nil || errors.Is(written, syscall.EPIPE)) {
		return errHasRows
	}
	return written
}

// A joins is the flag --join.
type joins []join.Join

func (joins) String() string { return "" }
func (*joins) Type() string  { return "table" }

func (j *joins) Set(text string) error {
	parsed, err := join.Parse(text)
	*j = append(*j, parsed)
	return err
}

// A tables is the flag --table.
type tables struct{ *joins }

func (t tables) Set(text string) error {
	name, table, _ := strings.Cut(text, "=")
	if job.CheckName(name) != nil || table == "" {
		return errors.New("write NAME=FILE:COLUMN, such as pages=pages.csv:id")
	}
	if slices.ContainsFunc(*t.joins, func(j join.Join) bool { return j.Name == name }) {
		return fmt.Errorf("there is a table %s already", name)
	}
	if err := t.joins.Set(table); err != nil {
		return err
	}
	(*t.joins)[len(*t.joins)-1].Name = name
	return nil
}

// add gives a command the flags of a kind of question. A flag that the command has already stays, so the --where of ingest belongs to the job.
func (f *answerFlags) add(command *cobra.Command, kind query.Kind) {
	flags := pflag.NewFlagSet(kind.Name, pflag.ContinueOnError)
	flags.Var((*joins)(&f.Join), "join", "give each key the columns of its row in a `table`: FILE:COLUMN[=FIELD], or a MaxMind .mmdb (repeats)")
	flags.BoolVar(&f.failIfAny, "fail-if-any", false, "exit 3 if the answer has a row")
	kind.Bind(&f.Request, flags)
	command.Flags().AddFlagSet(flags)
}

// question makes a command connect, and then answer. It returns where the command's flags go.
func (a *app) question(command *cobra.Command, answer func(context.Context, *queryRun) error, outputs ...string) *queryRun {
	q := &queryRun{}
	if command.Args == nil {
		command.Args = cobra.NoArgs
	}
	command.RunE = func(command *cobra.Command, keys []string) error {
		patience := briefly
		if q.watch {
			patience = forever
		}
		ctx, err := a.connect(command.Context(), patience)
		if err != nil {
			return err
		}
		q.Client = query.New(a.bus)
		q.Keys = keys
		if q.wait {
			if err := q.Wait(ctx, q.Job); err != nil {
				return err
			}
		}
		return answer(ctx, q)
	}
	addOutput(command, &q.output, outputs...)
	return q
}

// aboutKeys is question for the commands whose answer is totals.
func (a *app) aboutKeys(command *cobra.Command, kind query.Kind, answer func(context.Context, *queryRun) error) *queryRun {
	q := a.question(command, answer, string(render.Prometheus))
	addJob(command, &q.Job)
	q.add(command, kind)
	if kind.IsRanking {
		command.Flags().IntVarP(&q.N, "top", "n", 10, "print the first `N` rows")
	}
	command.Flags().BoolVar(&q.wait, "wait", false, "answer once running replays and the queue are done")
	return q
}

// watchable is aboutKeys for the commands whose answer is printed whole, or kept up to date.
func (a *app) watchable(kind query.Kind, command *cobra.Command) *cobra.Command {
	q := a.aboutKeys(command, kind, func(ctx context.Context, q *queryRun) error {
		if q.watch {
			return a.watch(ctx, kind.Ask, q)
		}
		totals, err := kind.Ask(q.Client, ctx, q.request())
		if err != nil {
			return err
		}
		return q.outcome(totals.Any, a.print(q.style(), totals))
	})
	command.Flags().BoolVar(&q.watch, "watch", false, "keep the answer up to date: on the whole screen, or as JSON lines in a pipe")
	return command
}

func (a *app) print(style render.Style, totals *query.Totals) error {
	defer a.remark(style, totals)
	return render.Totals(os.Stdout, style, totals)
}

// remark prints an answer's notes to standard error. It warns of an incomplete answer even under --quiet.
func (a *app) remark(style render.Style, totals *query.Totals) {
	if style.Format == render.JSON || a.quiet && totals.Complete {
		return
	}
	for _, line := range render.Remarks(totals) {
		fmt.Fprintln(os.Stderr, line)
	}
}
