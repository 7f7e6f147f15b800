package format

import (
	"errors"

	"tally/internal/format/parse"
	"tally/internal/format/table"
	"tally/internal/job"
)

// A Placement says where a job's fields are in a table.
type Placement struct {
	Plan    *job.Plan // as bound to the table's names
	Columns []int     // for each of its Fields, from 0, or -1 if the table lacks it
	Header  []string  // nil if there is none
}

// PlaceFields finds a job's fields in a sample of CSV. It leaves any refusal to Sniff.
func PlaceFields(plan *job.Plan, sample parse.Sample, options parse.Options) Placement {
	s := parse.NewSniffer(table.CSV, plan, sample, options)
	if errors.Is(s.Settle(), parse.ErrRebound) {
		binding := s.Binding
		if bound, err := plan.Bind(binding); err == nil {
			s = parse.NewSniffer(table.CSV, bound, sample, options)
			s.Binding = binding
			_ = s.Settle() // it places the fields first
		}
	}
	placement := Placement{Plan: s.Plan, Columns: s.Columns}
	if s.Body > 0 {
		placement.Header = s.Names()
	}
	return placement
}
