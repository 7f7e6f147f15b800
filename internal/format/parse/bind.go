package parse

import (
	"cmp"
	"errors"
	"slices"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/stamp"
)

// BindNames returns the parts of the plan's expressions, such as a*b, that are also names of a source's fields.
// In that source they mean the field.
func BindNames(plan *job.Plan, names []string) (bound []string) {
	for _, phrase := range plan.Phrases {
		if lex.IndexOfName(names, phrase) >= 0 && !slices.Contains(bound, phrase) {
			bound = append(bound, phrase)
		}
	}
	return bound
}

// Names returns the names of the source's fields, as far as Settle has learned them.
func (s *Sniffer) Names() []string {
	if s.ListNames != nil {
		return s.ListNames()
	}
	if s.Syntax.Fields == nil {
		return nil
	}
	names, _ := s.Syntax.Fields(s.Plan) // Settle reports its error
	return names
}

// ErrRebound says that Settle has changed the binding, and must run again on the plan that it gives.
var ErrRebound = errors.New("the job's expressions mean something else for this source")

// bindNames looks for fields that are named like parts of the plan's expressions.
func (s *Sniffer) bindNames(refusal error) error {
	if len(s.Plan.Phrases) == 0 || len(s.Binding.Names) > 0 {
		return Explain(s.Plan, refusal)
	}
	names := s.Names()
	if missing := (*NoFieldError)(nil); errors.As(refusal, &missing) {
		names = missing.Known
	}
	s.Binding.Names = BindNames(s.Plan, names)
	if len(s.Binding.Names) > 0 {
		return ErrRebound
	}
	return Explain(s.Plan, refusal)
}

// bindSource keeps the name and machine that a source was first given.
func (s *Sniffer) bindSource() {
	if s.Plan.ReadsColumn(job.FileColumn) {
		s.Binding.File = cmp.Or(s.Sample.Before.Binding.File, s.Sample.File)
	}
	if s.Plan.ReadsColumn(job.HostColumn) {
		s.Binding.Host = cmp.Or(s.Sample.Before.Binding.Host, s.Sample.Host)
	}
}

// bindStamps finds the min and max measures whose first values are mostly time stamps.
func bindStamps(s *Sniffer) error {
	if len(s.Binding.Stamps) > 0 {
		return nil
	}
	for i, m := range s.Plan.Measures {
		if m.TakesTimes && s.givesStamps(s.Plan.Inputs[i]) {
			s.Binding.Stamps = append(s.Binding.Stamps, i)
		}
	}
	if len(s.Binding.Stamps) > 0 {
		return ErrRebound
	}
	return nil
}

func (s *Sniffer) givesStamps(input *expr.Expr) bool {
	asText, err := input.As(expr.Text)
	if err != nil {
		return false
	}
	isDated := input.IsField() && slices.ContainsFunc(job.FieldsOf(input), s.datesField)
	evaluator := asText.NewEvaluator(s.Reading())
	operands := s.NewOperands()
	reader := s.Reading().NewStamps()
	var stamps, others int
	s.Survey(s.Layout, func(b *Batch) bool {
		operands.Load(b)
		for _, span := range evaluator.Eval(operands.Batch, b.AllRows()).Spans {
			text := b.Bytes(span)
			if number.IsMissing(text) {
				continue
			}
			_, err := reader.Read(text)
			if !number.Is(text) && (isDated || !errors.Is(err, stamp.ErrSyntax)) {
				stamps++
			} else {
				others++
			}
		}
		return stamps+others >= HeadLines
	}, func() bool { return stamps+others == 0 })
	return stamps > others
}
