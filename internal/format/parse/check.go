package parse

import (
	"errors"
	"slices"

	"tally/internal/expr"
)

// fewRows are too few to prove that an expression does not fit the rest.
const fewRows = 10

// checkExpressions refuses a source whose first records do not fit the plan's expressions.
// A measure of a plain field is left to the trial that lists its bad values.
func checkExpressions(s *Sniffer) error {
	computed := slices.DeleteFunc(slices.Concat(s.Plan.Keys, s.Plan.Inputs), (*expr.Expr).IsField)
	texts := slices.DeleteFunc(slices.Clone(s.Plan.Inputs), func(e *expr.Expr) bool { return !e.IsField() || e.Kind() != expr.Text })
	if len(computed)+len(texts)+len(s.Plan.Conditions) == 0 {
		return nil
	}
	reading, operands, names := s.Reading(), s.NewOperands(), s.Names()
	var refusals []error
	var rowCount int
	s.firstBatch(func(b *Batch) {
		operands.Load(b)
		rows := b.AllRows()
		rowCount = len(rows)
		for _, e := range s.Plan.Conditions {
			refusals = append(refusals, e.Check(reading, operands.Batch, rows, names))
			rows = e.NewEvaluator(reading).Filter(operands.Batch, rows)
		}
		for _, e := range computed {
			refusals = append(refusals, e.Check(reading, operands.Batch, rows, names))
		}
		for _, e := range texts {
			refusals = append(refusals, e.CheckDistinct(reading, operands.Batch, rows))
		}
	})
	for _, err := range refusals {
		var refusal *expr.Error
		switch {
		case !errors.As(err, &refusal):
		case refusal.Unless == nil && rowCount < fewRows:
			return TooFewLines(err)
		case refusal.Unless == nil:
			return err
		case !s.Sample.IsJobProven && !s.anyMeets(refusal.Unless):
			return &UnseenError{Err: err}
		}
	}
	return nil
}

// firstBatch calls visit with the sample's first rows, dated as they will be when they count.
func (s *Sniffer) firstBatch(visit func(*Batch)) {
	data := s.Sample.Data
	if !s.Sample.Whole {
		data = data[:NewCutter(&s.Layout).Cut(data, 0)]
	}
	isVisited := false
	NewParser(&s.Layout).Parse(Chunk{Data: data}, func(b *Batch) {
		if !isVisited && len(b.Starts) > 0 {
			isVisited = true
			visit(b)
		}
	})
}

// anyMeets reports whether any of the source's records meets a condition.
func (s *Sniffer) anyMeets(condition *expr.Expr) (isMet bool) {
	evaluator := condition.NewEvaluator(s.Reading())
	operands := s.NewOperands()
	s.Survey(s.Layout, func(b *Batch) bool {
		operands.Load(b)
		isMet = len(evaluator.Filter(operands.Batch, b.AllRows())) > 0
		return isMet
	}, func() bool { return true })
	return isMet
}
