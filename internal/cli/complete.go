package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"tally/internal/job"
	"tally/internal/query"
)

// completeWith offers a flag's values to the shell.
func completeWith(command *cobra.Command, flag string, values ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// completeFromJobs offers the names of jobs, and of a job's measures and key fields, wherever a flag takes one.
func (a *app) completeFromJobs(command *cobra.Command) {
	for flag, offer := range map[string]func(*job.Plan) []string{
		"job":   func(p *job.Plan) []string { return []string{p.Name} },
		"by":    func(p *job.Plan) []string { return append([]string{"count", "key"}, p.MeasureNames()...) },
		"group": func(p *job.Plan) []string { return p.Key },
		"per":   func(p *job.Plan) []string { return p.Key },
	} {
		// This fails for a command without the flag.
		_ = command.RegisterFlagCompletionFunc(flag, func(command *cobra.Command, _ []string, _ string) (values []string, _ cobra.ShellCompDirective) {
			var name string
			if flag != "job" {
				name = namedJob(command)
			}
			for _, j := range a.jobsIfQuick(command.Context(), name) {
				if plan, err := j.Compile(); err == nil {
					values = append(values, offer(plan)...)
				}
			}
			return values, cobra.ShellCompDirectiveNoFileComp
		})
	}
	for _, child := range command.Commands() {
		a.completeFromJobs(child)
	}
}

// namedJob returns the first --job, whether or not the flag repeats.
func namedJob(command *cobra.Command) string {
	if names, _ := command.Flags().GetStringArray("job"); len(names) > 0 {
		return names[0]
	}
	name, _ := command.Flags().GetString("job")
	return name
}

// jobsIfQuick returns nothing rather than keep a shell waiting.
func (a *app) jobsIfQuick(ctx context.Context, name string) (jobs []query.Job) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if ctx, err := a.connect(ctx, briefly); err == nil {
		jobs, _ = query.New(a.bus).Jobs(ctx, name)
	}
	return jobs
}
