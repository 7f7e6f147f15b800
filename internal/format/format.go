// Package format turns bytes into columns of fields. A format does three things:
// it sniffs a source's Dialect once, cuts the source into chunks of whole
// records, and parses a chunk. Parsing depends only on the plan, the dialect and
// the chunk, and gives the same records wherever Cut was allowed to cut.
//
// Each format is a package below this one, built on package parse. To add one,
// write its parse.Format and list it in the registry.
package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tally/internal/format/access"
	"tally/internal/format/chat"
	"tally/internal/format/jsonl"
	"tally/internal/format/lines"
	"tally/internal/format/logfmt"
	"tally/internal/format/parse"
	"tally/internal/format/pattern"
	"tally/internal/format/rows"
	"tally/internal/format/syslog"
	"tally/internal/format/table"
	"tally/internal/format/totals"
	"tally/internal/format/w3c"
	"tally/internal/job"
	"tally/internal/lex"
)

// registry lists the formats in the order in which they are tried on a source of unknown format.
var registry = []*parse.Format{
	w3c.Format,
	jsonl.Journal,
	jsonl.Format,
	syslog.Format,
	access.Format,
	logfmt.Format,
	chat.Format,
	table.CSV,
	table.TSV,
	lines.Format,
	table.Fields,
	pattern.Format,
	pattern.RegexFormat,
	access.Custom,
	rows.Table,
	rows.Chat,
}

// Names lists what --format accepts.
func Names() []string {
	var names []string
	for _, f := range registry {
		if f.ChosenBy == nil {
			names = append(names, f.Name)
		}
	}
	slices.Sort(names)
	return names
}

func firstFormat(test func(*parse.Format) bool) *parse.Format {
	if i := slices.IndexFunc(registry, test); i >= 0 {
		return registry[i]
	}
	return nil
}

// formatOf returns the format that a plan asks for, or nil if it leaves that to each source.
func formatOf(plan *job.Plan) (*parse.Format, error) {
	if plan.Format == "" || plan.LogFormat != "" {
		return firstFormat(func(f *parse.Format) bool { return f.ChosenBy != nil && f.ChosenBy(plan) }), nil
	}
	if f := firstFormat(func(f *parse.Format) bool { return f.ChosenBy == nil && f.Name == plan.Format }); f != nil {
		return f, nil
	}
	return nil, fmt.Errorf("--format %s is not one of %s", lex.Quote(plan.Format), strings.Join(Names(), ", "))
}

// ReadsAnyText reports whether a plan takes lines as they come, even those of a JSON document.
func ReadsAnyText(plan *job.Plan) bool {
	f, _ := formatOf(plan) // Check reports its error
	return f != nil && f.AnyText || plan.Unwrap != "" || plan.Multiline != ""
}

// MayEndInTotals reports whether a table's last bytes may hold a row of totals, which only Sniff can tell.
func MayEndInTotals(foot []byte) bool { return totals.MayBeIn(foot) }

// Check refuses a plan that its format cannot serve, whatever the input.
func Check(plan *job.Plan) error {
	f, err := formatOf(plan)
	_, wrapperErr := wrapperOf(plan)
	err = cmp.Or(err, wrapperErr, parse.CheckMultiline(plan, f))
	if err != nil || f == nil || f.Fields == nil {
		return err
	}
	names, err := f.Fields(plan)
	if err == nil {
		plan, err = plan.Bind(job.Binding{Names: parse.BindNames(plan, names)})
	}
	if err == nil {
		_, err = f.Pick(plan)
	}
	return parse.Explain(plan, err)
}

func layoutOf(plan *job.Plan, d parse.Dialect) (*parse.Layout, error) {
	f := firstFormat(func(f *parse.Format) bool { return f.Name == d.Format })
	if f == nil {
		return nil, fmt.Errorf("%w: there is no format %s", parse.ErrBadDialect, lex.Quote(d.Format))
	}
	if f == lines.Format && plan.SplitsLinesAtSpace() {
		f = lines.Words
	}
	l, err := parse.NewLayout(f, plan, d)
	if err != nil || d.Wrapper == nil {
		return l, err
	}
	wrapper, _ := wrapperOf(plan)
	if wrapper == nil {
		return nil, parse.ErrBadDialect
	}
	l.Outer, err = parse.NewLayout(wrapper, parse.WrapperPlan(plan), *d.Wrapper)
	return l, err
}

// NewParser returns a parser for sources of that dialect.
func NewParser(plan *job.Plan, dialect parse.Dialect) (*parse.Parser, error) {
	l, err := layoutOf(plan, dialect)
	if err != nil {
		return nil, err
	}
	return parse.NewParser(l), nil
}

// NewCutter returns the cutter for sources of that dialect.
func NewCutter(plan *job.Plan, dialect parse.Dialect) (*parse.Cutter, error) {
	l, err := layoutOf(plan, dialect)
	if err != nil {
		return nil, err
	}
	return parse.NewCutter(l), nil
}
