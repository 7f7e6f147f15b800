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

	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/query"
	"tally/internal/render"
)

// errHasRows is an answer that --fail-if-any objects to.
var errHasRows = errors.New("the answer has rows")

// An asking is one question on its way to an answer.
type asking struct {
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

// verdict returns the error with which --fail-if-any ends a command, or else that of writing the rows.
func (f *answerFlags) verdict(hasRows bool, written error) error {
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

// addSteps adds the flags of a question's steps, in the order in which they apply. Ingest has a --where of its own.
func (f *answerFlags) addSteps(command *cobra.Command) {
	flags := command.Flags()
	flags.Var((*joins)(&f.Join), "join", "give each key the columns of its row in a table: `FILE:COLUMN[=FIELD]`, or a MaxMind .mmdb (repeats)")
	flags.BoolVar(&f.All, "all", false, "add the joined table's other rows, with count 0")
	if flags.Lookup("where") == nil {
		flags.StringArrayVar(&f.Where, "where", nil, "keep the keys that meet a `condition` such as 'status>=500' (repeats)")
	}
	flags.StringArrayVar(&f.Group, "group", nil, "roll up to these `fields` or expressions, merging every measure")
	flags.BoolVar(&f.Total, "total", false, "roll up to one row with no key")
	flags.BoolVar(&f.Counts, "counts", false, "leave the measures out, which makes a roll-up quicker")
	flags.StringArrayVar(&f.Show, "show", nil, "add these `columns` or expressions, such as 'count/total(count) as share'")
	flags.StringArrayVar(&f.Having, "having", nil, "keep the rows that meet a `condition` such as 'count>=50' (repeats)")
	flags.StringVar(&f.Since, "since", "", "count only from this `time` on: 10m, 7d, 2026-03-01, 2026-03-01T10:00:00Z")
	flags.StringVar(&f.Until, "until", "", "count only before this `time`")
	flags.BoolVar(&f.failIfAny, "fail-if-any", false, "exit 3 if the answer has a row")
}

func (f *answerFlags) addOrder(command *cobra.Command, usual string) {
	command.Flags().StringArrayVar(&f.By, "by", nil, "rank by these `columns` or expressions, largest first, or by key (default: "+usual+")")
	command.Flags().BoolVar(&f.Asc, "asc", false, "smallest first")
}

const usualOrder = "the first measure, else count"

func (f *answerFlags) addRanking(command *cobra.Command, usual string) {
	f.addOrder(command, usual)
	flags := command.Flags()
	flags.StringVar(&f.Per, "per", "", "rank within each value of this key `field`")
	flags.StringVar(&f.Match, "match", "", "only keys whose last field matches this `regex`")
	flags.StringVar(&f.Exclude, "exclude", "", "only keys whose last field does not match this `regex`")
}

// question makes a command connect, and then answer. It returns where the command's flags go.
func (a *app) question(command *cobra.Command, answer func(context.Context, *asking) error, outputs ...string) *asking {
	q := &asking{}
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
		if q.Client, q.Keys = query.New(a.bus), keys; q.wait {
			if err := q.Wait(ctx, q.Job); err != nil {
				return err
			}
		}
		return answer(ctx, q)
	}
	command.Flags().SortFlags = false
	addOutput(command, &q.output, outputs...)
	return q
}

// aboutKeys is question for the commands whose answer is totals.
func (a *app) aboutKeys(command *cobra.Command, answer func(context.Context, *asking) error) *asking {
	q := a.question(command, answer, string(render.Prometheus))
	addJob(command, &q.Job)
	q.addSteps(command)
	command.Flags().BoolVar(&q.wait, "wait", false, "answer once running replays and the queue are done")
	return q
}

// watchable is aboutKeys for the commands whose answer is printed whole, or kept up to date.
func (a *app) watchable(command *cobra.Command, ask query.Asker) *asking {
	q := a.aboutKeys(command, func(ctx context.Context, q *asking) error {
		if q.watch {
			return a.watch(ctx, ask, q)
		}
		totals, err := ask(q.Client, ctx, q.request())
		if err != nil {
			return err
		}
		return q.verdict(len(totals.Rows) > 0, a.print(q.style(), totals))
	})
	command.Flags().BoolVar(&q.watch, "watch", false, "keep the answer up to date: on the whole screen, or as JSON lines in a pipe")
	return q
}

func (a *app) print(style render.Style, totals *query.Totals) error {
	defer a.remark(style, totals)
	return render.Totals(os.Stdout, style, totals)
}

// remark says what rows alone do not. That an answer is not complete is said even under --quiet.
func (a *app) remark(style render.Style, totals *query.Totals) {
	if style.Format == render.JSON || a.quiet && totals.Complete {
		return
	}
	for _, line := range render.Remarks(totals) {
		fmt.Fprintln(os.Stderr, line)
	}
}
