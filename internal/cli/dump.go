package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"tally/internal/query"
	"tally/internal/render"
)

func dumpCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "dump --job JOB",
		Short:   "Write every key, in byte order",
		Example: "  query dump --job wordcount > counts.tsv\n  query dump --job wordcount --out results   # results/part-r-00000 and _SUCCESS",
	}
	var dir string
	a.aboutKeys(command, query.Dump, func(ctx context.Context, q *queryRun) error {
		if dir != "" {
			return a.dumpInto(ctx, q, dir)
		}
		totals, err := a.dump(ctx, q, os.Stdout, q.style())
		return q.outcome(totals != nil && totals.Any, err)
	})
	command.Flags().StringVar(&dir, "out", "", "write Hadoop's part-r-00000 and _SUCCESS into this new `directory`")
	return command
}

func (a *app) dump(ctx context.Context, q *queryRun, w io.Writer, style render.Style) (*query.Totals, error) {
	rows := render.NewRows(w, style)
	totals, err := q.Dump(ctx, q.Request, rows)
	if err != nil {
		return totals, err
	}
	defer a.remark(style, totals)
	return totals, rows.Close()
}

// dumpInto leaves _SUCCESS only beside a dump that is whole, synced, and of complete totals.
func (a *app) dumpInto(ctx context.Context, q *queryRun, dir string) error {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(dir)), 0o777); err != nil { // the user's umask decides
		return err
	}
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("--out %s exists already: remove it, or name a new directory", dir)
	} else if err != nil {
		return err
	}
	part, err := os.Create(filepath.Join(dir, "part-r-00000"))
	if err != nil {
		return err
	}
	totals, err := a.dump(ctx, q, part, render.Style{Format: cmp.Or(render.Format(q.output), render.TSV)})
	if err = cmp.Or(err, part.Sync(), part.Close()); err != nil {
		// Leave nothing behind, so that the same command can be run again.
		_ = os.Remove(part.Name())
		_ = os.Remove(dir)
		return err
	}
	if !totals.Complete {
		return fmt.Errorf("%s has no _SUCCESS, since the totals are not complete: --wait waits for a running replay", dir)
	}
	return q.outcome(totals.Any, os.WriteFile(filepath.Join(dir, "_SUCCESS"), nil, 0o666))
}
