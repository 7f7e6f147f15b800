package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"tally/internal/backup"
	"tally/internal/job"
	"tally/internal/render"
)

func backupCommand(a *app) *cobra.Command {
	var path string
	command := &cobra.Command{
		Use:   "backup --out FILE",
		Short: "Save all jobs to a file, while they are being fed",
		Long: `Backup saves every job's totals and the record of what was counted, all at one
moment, while other commands run. ` + "`ingest restore`" + ` loads the file.`,
		Example: "  query backup --out /backup/tally.bak",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if path == "" || path == "-" {
				return job.Mistakef("--out takes the name of a file")
			}
			if err := backup.CheckTarget(path); err != nil {
				return fmt.Errorf("--out: %w", err)
			}
			ctx, err := a.connect(command.Context(), briefly)
			if err != nil {
				return err
			}
			contents, err := backup.Save(ctx, a.bus, path)
			if err == nil {
				a.say(fmt.Sprintf("Saved %s to %s.", describeBackup(contents), path))
			}
			return err
		},
	}
	command.Flags().StringVar(&path, "out", "", "the `file` to write; it replaces only an earlier backup")
	_ = command.MarkFlagRequired("out") // it exists
	return command
}

func restoreCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into an empty data directory or cluster",
		Long: `Restore loads a file that ` + "`query backup`" + ` wrote into a data directory or a cluster
that has no jobs, with any number of partitions. The same ingest commands as
before then add just what the backup lacks.`,
		Example: "  ingest restore /backup/tally.bak\n  ingest restore /backup/tally.bak --nats nats://nats-1:4222",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			saved, err := backup.Open(command.Context(), arguments[0])
			if err != nil {
				return err
			}
			defer saved.Close()
			ctx, err := a.connect(command.Context(), a.countingPatience())
			if err == nil {
				err = saved.Restore(ctx, a.bus)
			}
			if err == nil {
				a.say(fmt.Sprintf("Restored %s.", describeBackup(saved.Contents)))
			}
			return err
		},
	}
}

func describeBackup(contents backup.Contents) string {
	var sources int
	var records int64
	for _, j := range contents.Jobs {
		sources += j.Sources
		records += j.Receipt.Read()
	}
	return fmt.Sprintf("%s with %s and %s", render.Count(len(contents.Jobs), "job"), render.Count(sources, "source"), render.Count(records, "record"))
}
