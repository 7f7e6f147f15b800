package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryFlagHasAHeading(t *testing.T) {
	var check func(*cobra.Command)
	check = func(command *cobra.Command) {
		if _, flags, found := strings.Cut(groupedFlags(command), ungrouped); found {
			t.Errorf("%s: add these to flagGroups%s", command.CommandPath(), flags)
		}
		for _, sub := range command.Commands() {
			check(sub)
		}
	}
	for _, build := range []func(*app) *cobra.Command{ingestCommand, queryCommand} {
		a := &app{}
		root := build(a)
		a.addFlags(root)
		check(root)
	}
}
