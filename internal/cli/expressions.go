package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"tally/internal/expr"
	"tally/internal/job"
)

// A list is a flag of expressions with commas between them. It repeats.
type list job.List

func (l list) String() string { return strings.Join(l, ",") }
func (*list) Type() string    { return "list" }

func (l *list) Set(text string) error {
	*l = append(*l, job.SplitList(text)...)
	return nil
}

// completeExpressions offers the names of functions for the word that ends a flag's value.
func completeExpressions(command *cobra.Command, flags ...string) {
	complete := func(_ *cobra.Command, _ []string, typed string) (values []string, _ cobra.ShellCompDirective) {
		before := strings.TrimRightFunc(typed, func(r rune) bool { return 'a' <= r && r <= 'z' })
		for _, f := range expr.Functions {
			if !f.IsTotal() && strings.HasPrefix(before+f.Name, typed) {
				values = append(values, cobra.CompletionWithDesc(before+f.Name+"(", f.Summary))
			}
		}
		return values, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	for _, flag := range flags {
		_ = command.RegisterFlagCompletionFunc(flag, complete) // the flag exists
	}
}
