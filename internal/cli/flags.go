package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tally/internal/job"
)

// A size is a flag in bytes, such as 512MiB.
type size int64

func (s size) String() string {
	if s == 0 {
		return ""
	}
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(s)))
}

func (*size) Type() string { return "size" }

func (s *size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > 1<<50 {
		return errors.New("give a size such as 512MiB or 2GB")
	}
	*s = size(bytes)
	return nil
}

// A choice is a flag with a fixed set of values. An empty one unsets it.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (choice) Type() string     { return "name" }

func (c choice) Set(text string) error {
	if text != "" && !slices.Contains(c.allowed, text) {
		return fmt.Errorf("give one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = text
	return nil
}

// addChoice adds a flag whose usage has %s for its values.
func addChoice(command *cobra.Command, value *string, name, usage string, allowed ...string) {
	command.Flags().Var(choice{value, allowed}, name, strings.Replace(usage, "%s", strings.Join(allowed, ", "), 1))
	completeWith(command, name, allowed...)
}

// A character is a flag of one byte.
type character byte

func (c character) String() string { return strings.Trim(string(rune(c)), "\x00") }
func (*character) Type() string    { return "char" }

func (c *character) Set(text string) error {
	if text == "tab" || text == `\t` {
		text = "\t"
	}
	if len(text) != 1 {
		return errors.New("give one ASCII character, or tab")
	}
	*c = character(text[0])
	return nil
}

func addOutput(command *cobra.Command, output *string, more ...string) {
	addChoice(command, output, "output", "print the answer as one of %s (default: table on a terminal, else tsv)", append([]string{"table", "tsv", "csv", "json"}, more...)...)
}

func addJob(command *cobra.Command, name *string) {
	command.Flags().StringVar(name, "job", "", "the job's `name`")
	_ = command.MarkFlagRequired("job") // it exists
}

// singleTypes are the types of the flags that take one value.
var singleTypes = []string{"string", "int", "int64", "uint", "float64", "duration", "size", "name", "char"}

// refuseSecondValues refuses a command line that gives two values to a flag that takes one, since only the last would count.
func refuseSecondValues(command *cobra.Command, arguments []string) error {
	flags := pflag.NewFlagSet(command.Name(), pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.AddFlagSet(command.Flags())
	given := map[string]string{}
	return flags.ParseAll(arguments, func(flag *pflag.Flag, value string) error {
		if first, found := given[flag.Name]; found && first != value && slices.Contains(singleTypes, flag.Value.Type()) {
			return job.Mistakef("--%s takes one value, and is given both %q and %q", flag.Name, first, value)
		}
		given[flag.Name] = value
		return nil
	})
}
