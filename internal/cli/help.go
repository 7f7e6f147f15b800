package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A flagGroup is a heading of --help, with the names of the flags under it in their order.
// A command shows those that it has.
type flagGroup struct{ heading, names string }

// flagGroups returns the headings of a program and its subcommands: the common flags first, and a cluster's last.
func flagGroups(program string) []flagGroup {
	own := map[string][]flagGroup{
		"ingest": {
			{"Common flags", "job file key measure where top follow dry-run yes"},
			{"Changing a job", "as search drop-missing"},
			{"Defining a job", "jobs split stopwords lower"},
			{"Reading records", "format pattern regex log-format unwrap multiline columns min-columns"},
			{"Overriding what is inferred", "delimiter header no-header decimal encoding sheet records"},
			{"Dating records", "time time-format timezone bucket keep"},
			{"Sources and reruns", "source add replace fresh from-end strict"},
			{"Reading a stream", "stream subject stream-nats"},
			{"The ranking at the end", "output by asc per match exclude since until join all group total counts show having fail-if-any"},
		},
		"query": {
			{"Common flags", "job top since until step output out watch wait fail-if-any"},
			{"Filtering, grouping and joining, in the order in which they apply", "join all where group total counts show having"},
			{"Ranking", "by asc per match exclude"},
		},
	}
	return append(own[program],
		flagGroup{"Serving HTTP", "listen listen-cert listen-key timeout table"},
		flagGroup{"General flags", "data memory quiet log-level metrics cpu-profile no-descriptions help version"},
		flagGroup{"NATS cluster", "nats context js-domain creds tlsca tlscert tlskey map partitions replicas queue-size log-size snapshot-size"},
	)
}

// printUsage prints the part of --help that follows a command's description.
func printUsage(command *cobra.Command) error {
	var text strings.Builder
	text.WriteString("Usage:\n")
	if command.Runnable() {
		fmt.Fprintf(&text, "  %s\n", command.UseLine())
	}
	if command.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "  %s COMMAND\n", command.CommandPath())
	}
	if command.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", command.Example)
	}
	if command.HasAvailableSubCommands() {
		text.WriteString("\nCommands, each with its own --help:\n")
	}
	for _, sub := range command.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(&text, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
	}
	text.WriteString(groupedFlags(command))
	_, err := io.WriteString(command.OutOrStderr(), text.String())
	return err
}

// groupedFlags lists a command's flags under their headings. A flag that no group names comes last.
func groupedFlags(command *cobra.Command) string {
	var left []*pflag.Flag
	for _, flags := range []*pflag.FlagSet{command.LocalFlags(), command.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { left = append(left, flag) })
	}
	var text strings.Builder
	width, _ := screenSize()
	list := func(heading string, flags []*pflag.Flag) {
		set := pflag.NewFlagSet(heading, pflag.ContinueOnError)
		set.SortFlags = false
		for _, flag := range flags {
			set.AddFlag(flag)
		}
		if set.HasAvailableFlags() {
			fmt.Fprintf(&text, "\n%s:\n%s", heading, set.FlagUsagesWrapped(width))
		}
	}
	for _, group := range flagGroups(command.Root().Name()) {
		var flags []*pflag.Flag
		for name := range strings.FieldsSeq(group.names) {
			if i := slices.IndexFunc(left, func(flag *pflag.Flag) bool { return flag.Name == name }); i >= 0 {
				flags = append(flags, left[i])
				left = slices.Delete(left, i, i+1)
			}
		}
		list(group.heading, flags)
	}
	list(ungrouped, left)
	return text.String()
}

const ungrouped = "Other flags"
