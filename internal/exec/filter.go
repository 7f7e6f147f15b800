package exec

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"tally/internal/expr"
	"tally/internal/lex"
	"tally/internal/rollup"
	"tally/internal/scan"
	"tally/internal/segment"
)

// A keyFilter is a read's conditions, decided once for each value in one segment's dictionaries.
type keyFilter struct {
	fields []int
	// passes holds, for each of fields and by the value's number, 1 if it passes and else 0.
	passes [][]uint8
	// passesNone says that no key can pass.
	passesNone bool
}

func newKeyFilter(ctx context.Context, s *segment.Segment, tests []rollup.Test) (*keyFilter, error) {
	f := &keyFilter{}
	for _, test := range tests {
		passes, err := decide(ctx, s, test)
		if err != nil {
			return nil, err
		}
		if i := slices.Index(f.fields, test.Field); i >= 0 {
			for number := range passes {
				f.passes[i][number] &= passes[number]
			}
		} else {
			f.fields, f.passes = append(f.fields, test.Field), append(f.passes, passes)
		}
	}
	f.passesNone = slices.ContainsFunc(f.passes, func(passes []uint8) bool { return !slices.Contains(passes, 1) })
	return f, nil
}

// decide returns, by number, 1 for each value of a field that passes a test.
func decide(ctx context.Context, s *segment.Segment, test rollup.Test) ([]uint8, error) {
	passes := make([]uint8, s.DictionaryLen(test.Field))
	if test.Condition == nil {
		numbers, err := s.Numbers(test.Field, test.Values)
		for _, number := range numbers {
			passes[number] = 1
		}
		return passes, err
	}
	const valuesWorthACore = 1 << 14
	shares := min(runtime.GOMAXPROCS(0), 1+len(passes)/valuesWorthACore)
	return passes, onAllCores(ctx, shares, func(ctx context.Context, i int) error {
		return evaluate(ctx, s, test, passes, i*len(passes)/shares, (i+1)*len(passes)/shares)
	})
}

// evaluate marks those of the values [from, to) that pass.
func evaluate(ctx context.Context, s *segment.Segment, test rollup.Test, passes []uint8, from, to int) error {
	condition := test.Condition.NewEvaluator(expr.Reading{IsDistinct: true})
	batch := expr.Batch{Text: &lex.Text{}, Columns: make([]expr.Column, test.Field+1)}
	var rows []uint32
	return s.ReadValues(test.Field, from, to, func(first int, values *segment.Values) error {
		batch.Text.Data, batch.Text.Extra = values.Text, batch.Text.Extra[:0]
		batch.Columns[test.Field].Spans = values.Spans
		rows = scan.Resize(rows, len(values.Spans))
		for i := range rows {
			rows[i] = uint32(i)
		}
		for _, row := range condition.Filter(batch, rows) {
			passes[first+int(row)] = 1
		}
		return cmp.Or(rollup.Doubt(condition), ctx.Err())
	})
}

// keep returns the positions of the items that pass, in the memory of kept. Numbers has a column for each field.
func (f *keyFilter) keep(numbers [][]uint32, kept []uint32) []uint32 {
	first, passes := numbers[f.fields[0]], f.passes[0]
	kept, n := scan.Resize(kept, len(first)), 0
	for i, number := range first {
		kept[n] = uint32(i)
		n += int(passes[number])
	}
	for field := 1; field < len(f.fields); field++ {
		column, passes, before := numbers[f.fields[field]], f.passes[field], kept[:n]
		n = 0
		for _, i := range before {
			kept[n] = i
			n += int(passes[column[i]])
		}
	}
	return kept[:n]
}
