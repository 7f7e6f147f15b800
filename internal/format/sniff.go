package format

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"tally/internal/format/jsonl"
	"tally/internal/format/parse"
	"tally/internal/format/table"
	"tally/internal/job"
)

// Sniff settles a source's dialect, and says what it inferred. It refuses a source that is plainly not
// in the plan's format, naming the way out. With ErrTooFewLines it returns the best dialect so far.
func Sniff(plan *job.Plan, sample Sample, options Options) (dialect Dialect, notes []string, err error) {
	asked, err := formatOf(plan)
	if err = cmp.Or(err, options.Check(), refuseBinary(sample.Data, options)); err != nil {
		return Dialect{}, nil, err
	}
	s := parse.NewSniffer(cmp.Or(asked, table.CSV), plan, sample, options)
	chooseFormat(s, asked)
	if asked == nil || !asked.AnyText {
		if err := jsonl.RefuseDocument(s); err != nil {
			return Dialect{}, nil, err
		}
	}
	if err = s.Settle(); err != nil && !errors.Is(err, ErrTooFewLines) {
		return Dialect{}, nil, err
	}
	return s.Dialect, s.Notes, err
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
