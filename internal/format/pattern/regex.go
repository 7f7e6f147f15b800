package pattern

import (
	"errors"
	"fmt"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/regex"
)

// RegexFormat is chosen by --regex.
var RegexFormat = &parse.Format{
	Name:        "regex",
	ChosenBy:    func(plan *job.Plan) bool { return plan.Regex != "" },
	KeepsFences: true,
	AnyText:     true,
	Fields: func(plan *job.Plan) ([]string, error) {
		re, err := compileRegex(plan.Regex)
		if err != nil {
			return nil, err
		}
		return re.Names(), nil
	},
	NewReader: newRegexReader,
}

func compileRegex(text string) (*regex.Regexp, error) {
	re, err := regex.Cached(text)
	if err != nil {
		return nil, fmt.Errorf("--regex: %w", err)
	}
	if len(re.Names()) == 0 {
		return nil, errors.New(`--regex has no field: write each as a named group, as in 'user=(?P<who>\w+)'`)
	}
	return re, nil
}

type regexReader struct {
	*regex.Regexp
	// groups holds each of the plan's fields' groups, since alternatives may each have one of the same name.
	groups [][]int
	edges  []int
}

func newRegexReader(l *parse.Layout) parse.Reader {
	re, _ := compileRegex(l.Plan.Regex) // Fields has accepted it
	r, names := &regexReader{Regexp: re}, re.Names()
	for _, pick := range l.Picks {
		groups := []int{pick}
		for group := pick + 1; group < len(names) && names[pick] != ""; group++ {
			if names[group] == names[pick] {
				groups = append(groups, group)
			}
		}
		r.groups = append(r.groups, groups)
		r.edges = make([]int, max(len(r.edges), 2*slices.Max(groups)+2))
	}
	return r
}

func (r *regexReader) Read(b *parse.Batch, lines []parse.Span) {
	for _, line := range lines {
		if !r.Find(b.Data[line.Start:line.End], r.edges) {
			b.Skipped++
			continue
		}
		for field, groups := range r.groups {
			var value parse.Span
			for _, group := range groups {
				if start := r.edges[2*group]; start >= 0 {
					value = parse.Span{Start: line.Start + uint32(start), End: line.Start + uint32(r.edges[2*group+1])}
					break
				}
			}
			b.Columns[field][len(b.Starts)] = value
		}
		b.Starts = append(b.Starts, line.Start)
	}
}
