package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"tally/internal/ingest"
	"tally/internal/job"
	"tally/internal/render"
)

func forgetCommand(a *app) *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:     "forget --job JOB PATH|SOURCE...",
		Short:   "Take a source's counts out of a job",
		Long:    "Forget takes sources out of every total and time bucket, exactly. It does not need the files.",
		Example: "  ingest forget --job hobbies pages.csv\n  ingest forget --job chat 5f0c1d2e3a4b5c6d   # an id from `query sources`",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, sources []string) error {
			ctx, err := a.connect(command.Context(), briefly)
			if err != nil {
				return err
			}
			forgotten, err := ingest.Forget(ctx, a.bus, name, sources)
			for i := 0; i < len(forgotten) && err == nil; i++ {
				a.say(fmt.Sprintf("%s: forgot %s, with %s.", name, forgotten[i].Name(), render.Count(forgotten[i].Total().Counted, "counted record")))
			}
			return err
		},
	}
	addJob(command, &name)
	return command
}

func dropCommand(a *app) *cobra.Command {
	var name string
	var isSure bool
	command := &cobra.Command{
		Use:     "drop --job JOB",
		Short:   "Remove a job and all that it has counted",
		Example: "  ingest drop --job hobbies --yes",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, err := a.connect(command.Context(), briefly)
			if err != nil {
				return err
			}
			var what string
			err = ingest.Drop(ctx, a.bus, name, func(counted int64, sources int) error {
				what = fmt.Sprintf("job %s, with %s from %s", name, render.Count(counted, "counted record"), render.Count(sources, "source"))
				if isSure {
					return nil
				}
				return confirm(ctx, "Drop "+what)
			})
			if err == nil {
				a.say("Dropped " + what + ".")
			}
			return err
		},
	}
	addJob(command, &name)
	command.Flags().BoolVarP(&isSure, "yes", "y", false, "do not ask")
	return command
}

func confirm(ctx context.Context, question string) error {
	if !isTerminal(os.Stdin) {
		return job.Mistakef("%s? There is no terminal to ask on: add --yes", question)
	}
	fmt.Fprintf(os.Stderr, "%s? [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("nothing was changed")
		}
		return nil
	}
}
