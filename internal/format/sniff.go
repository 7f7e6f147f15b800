package format

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"tally/internal/format/jsonl"
	"tally/internal/format/parse"
	"tally/internal/format/rows"
	"tally/internal/format/table"
	"tally/internal/job"
)

// Sniff settles a source's dialect, and says what it inferred. It refuses a source that is plainly not
// in the plan's format, and says what to do. With ErrTooFewLines it returns the best dialect so far.
func Sniff(plan *job.Plan, sample parse.Sample, options parse.Options) (dialect parse.Dialect, notes []string, err error) {
	wrapper, err := wrapperOf(plan)
	if rows.FormatOf(sample.Data) == nil {
		err = cmp.Or(err, refuseBinary(sample.Data, options))
	}
	if err = cmp.Or(err, options.Check()); err != nil {
		return parse.Dialect{}, nil, err
	}
	if wrapper != nil {
		return sniffWrapped(wrapper, plan, sample, options)
	}
	layout, notes, err := sniffText(plan, sample, options)
	if isFinal(err) {
		return parse.Dialect{}, nil, err
	}
	return layout.Dialect, notes, err
}

// sniffText is Sniff for text that has no wrapper, or has been unwrapped.
func sniffText(plan *job.Plan, sample parse.Sample, options parse.Options) (*parse.Layout, []string, error) {
	asked, err := formatOf(plan)
	if decoded := rows.FormatOf(sample.Data); decoded != nil {
		asked = decoded
	}
	if err != nil {
		return nil, nil, err
	}
	// Each round may find that the source gives the job's expressions another meaning, which the next starts from.
	for binding := (job.Binding{}); ; {
		s := parse.NewSniffer(cmp.Or(asked, table.CSV), plan, sample, options)
		s.Binding = binding
		chooseFormat(s, asked)
		if asked == nil || !asked.AnyText {
			if err := jsonl.RefuseDocument(s); err != nil {
				return nil, nil, adviseUnwrap(s, err)
			}
		}
		switch err = adviseUnwrap(s, s.Settle()); {
		case errors.Is(err, parse.ErrRebound):
			binding = s.Binding
			if plan, err = plan.Bind(binding); err != nil {
				return nil, nil, err
			}
		case isFinal(err):
			return nil, nil, err
		default:
			return &s.Layout, append(s.Notes, suggestKey(plan, sample, options)...), err
		}
	}
}

// chooseFormat goes by what was asked for, else by the file's extension, and else by its first lines.
func chooseFormat(s *parse.Sniffer, asked *parse.Format) {
	extension := strings.ToLower(filepath.Ext(s.Sample.Name))
	named := cmp.Or(asked, firstFormat(func(f *parse.Format) bool { return slices.Contains(f.Extensions, extension) }))
	detected := firstFormat(func(f *parse.Format) bool {
		return (named == nil || slices.Contains(f.Overrides, named.Name)) && f.Detect != nil && len(s.Head) > 0 && f.Detect(s)
	})
	s.Syntax = cmp.Or(detected, named, table.CSV)
	switch {
	case detected != nil || named == nil && len(s.Head) > 0:
		s.Note("read as %s, by its first lines (--format)", s.Syntax.Name)
	case asked == nil && named != nil:
		s.Note("read as %s, by its extension (--format)", s.Syntax.Name)
	}
}
