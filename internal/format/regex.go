package format

import (
	"errors"
	"fmt"
	"regexp"
	"sync"

	"tally/internal/job"
)

var regexFormat = format{
	name:    "regex",
	ownFlag: true,
	anyText: true,
	fields: func(plan *job.Plan) ([]string, error) {
		re, err := compileRegex(plan.Regex)
		if err != nil {
			return nil, err
		}
		return re.SubexpNames()[1:], nil
	},
	newReader: func(l *layout) reader {
		re, _ := compileRegex(l.plan.Regex) // fields has accepted it
		return &regexReader{re, l.picks, make([]Span, re.NumSubexp())}
	},
}

// regexes holds each job's expression compiled, since every source needs it several times.
var regexes sync.Map

func compileRegex(text string) (*regexp.Regexp, error) {
	if re, found := regexes.Load(text); found {
		return re.(*regexp.Regexp), nil
	}
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("--regex: %w", err)
	}
	if re.NumSubexp() == 0 {
		return nil, errors.New(`--regex has no field: write each as a named group, as in 'user=(?P<who>\w+)'`)
	}
	regexes.Store(text, re)
	return re, nil
}

type regexReader struct {
	*regexp.Regexp
	picks  []int
	fields []Span
}

func (r *regexReader) read(b *Batch, lines []Span) {
	names := r.SubexpNames()[1:]
	for _, line := range lines {
		found := r.FindSubmatchIndex(b.Data[line.Start:line.End])
		if found == nil {
			b.Skipped++
			continue
		}
		for _, pick := range r.picks {
			r.fields[pick] = Span{}
			// Alternatives may each have a group of the same name.
			for group := pick; group < len(names); group++ {
				if start := found[2*group+2]; start >= 0 && (group == pick || names[pick] != "" && names[group] == names[pick]) {
					r.fields[pick] = span(int(line.Start)+start, int(line.Start)+found[2*group+3])
					break
				}
			}
		}
		b.add(line.Start, r.fields, r.picks)
	}
}
