package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"tally/internal/job"
	"tally/internal/query"
	"tally/internal/render"
)

// Query runs the query command.
func Query() int { return execute("query", queryCommand) }

func queryCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "query",
		Short: "Ask what has been counted",
		Long:  "Query answers from the totals that ingest has stored. A terminal gets a table, and a pipe gets TSV.",
		Example: `  query top --job hobbies -n 10
  query top --job chat --since 10m --watch
  query get --job wordcount the of
  query dump --job wordcount --output csv > words.csv`,
	}
	root.AddCommand(topCommand(a), getCommand(a), dumpCommand(a), seriesCommand(a), trendingCommand(a),
		jobsCommand(a), sourcesCommand(a), rejectsCommand(a), statusCommand(a), backupCommand(a), queryServeCommand(a))
	return root
}

func topCommand(a *app) *cobra.Command {
	return a.watchable(query.Top, &cobra.Command{
		Use:   "top --job JOB",
		Short: "Rank a job's keys",
		Example: `  query top --job hobbies -n 10
  query top --job youtube-videos --by max:rating,max:ratings
  query top --job words-by-author --per author -n 3 --exclude '^(the|a)$'
  query top --job web --where status=404 --group path
  query top --job visits --join pages.csv:id --show name
  query top --job web --since 5m --where 'status>=500' --total --having 'count>100' --fail-if-any
  query top --job chat --since 10m --watch`,
	})
}

func getCommand(a *app) *cobra.Command {
	return a.watchable(query.Get, &cobra.Command{
		Use:     "get --job JOB KEY...",
		Short:   "Show some keys' totals",
		Long:    "Get shows the totals of keys, and 0 for one that was never seen. A key of several fields has a comma or a tab between them.",
		Example: "  query get --job hobbies Music Chess\n  query get --job sales 'France,2026' --since 7d",
		Args:    cobra.MinimumNArgs(1),
	})
}

func seriesCommand(a *app) *cobra.Command {
	return a.watchable(query.Series, &cobra.Command{
		Use:     "series --job JOB [KEY...]",
		Short:   "Show totals over time",
		Long:    "Series shows some keys' totals step by step, or without keys those of each --group, or of all keys together.",
		Example: "  query series --job chat --step 1h\n  query series --job chat ann bo --since 7d --step 1d",
		Args:    cobra.ArbitraryArgs,
	})
}

func trendingCommand(a *app) *cobra.Command {
	return a.watchable(query.Trending, &cobra.Command{
		Use:     "trending --job JOB",
		Short:   "Show the biggest changes against the period before",
		Long:    "Trending ranks keys by how much their count, or the measure in --by, rose or fell against the period of the same length before. The default is the last hour.",
		Example: "  query trending --job chat --since 1h\n  query trending --job paths --since 2026-03-02 --until 2026-03-03",
	})
}

func jobsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "jobs",
		Short:   "List the jobs and their definitions",
		Example: "  query jobs\n  query jobs --job youtube --output yaml > jobs.yaml",
	}
	q := a.question(command, func(ctx context.Context, q *queryRun) error {
		jobs, err := q.Jobs(ctx, q.Job)
		if err != nil {
			return err
		}
		if q.output != "yaml" {
			return render.Jobs(os.Stdout, q.style(), jobs)
		}
		var definitions []job.Definition
		for _, j := range jobs {
			definitions = append(definitions, j.Definition)
		}
		text, err := yaml.Dump(definitions)
		if err == nil {
			_, err = os.Stdout.Write(text)
		}
		return err
	}, "yaml")
	command.Flags().StringVar(&q.Job, "job", "", "only the job of this `name`")
	return command
}

func sourcesCommand(a *app) *cobra.Command {
	return a.aboutSources(&cobra.Command{
		Use: "sources --job JOB", Short: "List a job's inputs with their receipts", Example: "  query sources --job hobbies",
	}, render.Sources)
}

func rejectsCommand(a *app) *cobra.Command {
	return a.aboutSources(&cobra.Command{
		Use: "rejects --job JOB", Short: "List the first 100 unreadable records of each source", Example: "  query rejects --job youtube",
	}, render.Rejects)
}

func (a *app) aboutSources(command *cobra.Command, write func(io.Writer, render.Style, *query.Sources) error) *cobra.Command {
	q := a.question(command, func(ctx context.Context, q *queryRun) error {
		sources, err := q.Sources(ctx, q.Job)
		if err != nil {
			return err
		}
		defer a.say(fmt.Sprintf("%s: %s, from %s.", q.Job, render.Accounts(sources.Records), render.Count(len(sources.Sources), "source")))
		return write(os.Stdout, q.style(), sources)
	})
	addJob(command, &q.Job)
	return command
}

func statusCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show whether lines are being counted",
		Long: `Status shows the workers, each follower's inputs, the partitions and the backlog.
It exits 1 if a partition has no reducer, if lines wait with no mapper to take
them, or if a follower cannot read an input.`,
		Example: "  query status --nats nats://nats-1:4222",
	}
	a.question(command, func(ctx context.Context, q *queryRun) error {
		status, err := q.Status(ctx)
		if err != nil {
			return err
		}
		if err := render.Status(os.Stdout, q.style(), status); err != nil {
			return err
		}
		for _, problem := range status.Problems() {
			a.log.Error().Msg(problem)
			err = errReported
		}
		return err
	})
	return command
}
