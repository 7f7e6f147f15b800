package container

import (
	"bufio"
	"slices"

	"tally/internal/container/parquet"
	"tally/internal/expr"
	"tally/internal/format"
	"tally/internal/job"
)

func openParquet(f File, r Request) (*Table, error) {
	raw, err := f.Bytes()
	if err != nil {
		return nil, err
	}
	file, err := parquet.Open(raw, raw.Size(), slices.Concat(r.Plan.Fields, r.Plan.Phrases), r.folding())
	if err != nil {
		return nil, err
	}
	if format.ReadsAnyText(r.Plan) {
		return nil, needsColumns("a Parquet file", file.Names())
	}
	t := &Table{Note: "read as Parquet", Extension: ".jsonl", Format: r.Format, IsProjected: true, PlainLines: file.PlainLines()}
	t.decode = func(out *bufio.Writer, progress func(int64)) error { return file.Decode(out, progress) }
	return t, nil
}

// folding says whether equal rows may be written as one, and which fields can then be added up in advance.
// A job that splits its keys allows none, since one weighted row could overflow a count in the mapper's table.
func (r Request) folding() parquet.Folding {
	plan := r.Plan
	others := slices.Concat(plan.Keys, plan.Conditions) // the expressions that need each row's own value
	var summed []int
	for m, input := range plan.Inputs {
		if plan.Measures[m].Kind == "sum" && input.IsField() {
			summed = append(summed, job.FieldsOf(input)...)
		} else {
			others = append(others, input)
		}
	}
	folding := parquet.Folding{IsAllowed: plan.Split == "" && !r.NeedsEachRow}
	for _, field := range summed {
		isRead := slices.ContainsFunc(others, func(e *expr.Expr) bool { return slices.Contains(job.FieldsOf(e), field) })
		if name := plan.Fields[field]; !isRead && field != plan.TimeField && !slices.Contains(plan.Phrases, name) {
			folding.Summed = append(folding.Summed, name)
		}
	}
	return folding
}
