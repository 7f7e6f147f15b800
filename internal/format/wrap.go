package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tally/internal/format/jsonl"
	"tally/internal/format/parse"
	"tally/internal/format/syslog"
	"tally/internal/format/wrapper"
	"tally/internal/job"
	"tally/internal/lex"
)

var wrappers = []*parse.Format{wrapper.Docker, wrapper.CRI, syslog.Format}

// WrapperNames lists what --unwrap accepts.
func WrapperNames() (names []string) {
	for _, f := range wrappers {
		names = append(names, f.Name)
	}
	return names
}

// wrapperOf returns the wrapper that a plan asks for, or nil.
func wrapperOf(plan *job.Plan) (*parse.Format, error) {
	if plan.Unwrap == "" {
		return nil, nil
	}
	if i := slices.Index(WrapperNames(), plan.Unwrap); i >= 0 {
		return wrappers[i], nil
	}
	return nil, fmt.Errorf("--unwrap %s is not one of %s", lex.Quote(plan.Unwrap), strings.Join(WrapperNames(), ", "))
}

// sniffWrapped settles the wrapper's dialect, and then that of the text inside it.
func sniffWrapped(f *parse.Format, plan *job.Plan, sample parse.Sample, options parse.Options) (parse.Dialect, []string, error) {
	before := sample.Before
	sample.Name = "" // its extension is the wrapper's
	sample.Before = *cmp.Or(before.Wrapper, &parse.Dialect{})
	outer := parse.NewSniffer(f, parse.WrapperPlan(plan), sample, parse.Options{})
	refusal := outer.Settle()
	if isFinal(refusal) {
		return parse.Dialect{}, nil, refusal
	}
	inside := outer.Unwrap(before)
	layout, notes, err := sniffText(plan, inside.Sample, options)
	if isFinal(err) {
		return parse.Dialect{}, nil, err
	}
	return inside.Wrap(layout), append(outer.Notes, notes...), cmp.Or(refusal, err)
}

// isFinal reports whether there is a refusal that no more lines could lift.
func isFinal(refusal error) bool { return refusal != nil && !errors.Is(refusal, parse.ErrTooFewLines) }

// adviseUnwrap explains the refusal of a container's log by a job that did not expect one.
func adviseUnwrap(s *parse.Sniffer, refusal error) error {
	if s.Plan.Unwrap != "" || refusal == nil && s.Syntax != jsonl.Format || errors.Is(refusal, parse.ErrRebound) {
		return refusal
	}
	switch {
	case refusal != nil && wrapper.Docker.Detect(s):
		if errors.Is(refusal, parse.ErrTooFewLines) {
			return fmt.Errorf("%w. This is Docker's log: --unwrap docker reads the lines inside it", refusal)
		}
		return errors.New("this is Docker's log of JSON lines: add --unwrap docker to read the lines inside it")
	case wrapper.CRI.Detect(s):
		return errors.New("this is a Kubernetes container's log: add --unwrap cri to read the lines inside it")
	}
	return refusal
}
