package parse

import (
	"cmp"
	"errors"
	"slices"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/scan"
	"tally/internal/stamp"
)

// Reading returns how the plan's expressions read the source's values.
func (l *Layout) Reading() expr.Reading {
	return expr.Reading{
		Notation: func(column int) number.Notation {
			if column < job.FirstField {
				return number.Notation{}
			}
			return l.Notation(column - job.FirstField)
		},
		NewStamps: func() expr.StampReader {
			if l.Plan.TimeFormat == "" {
				return l.NewStampReader()
			}
			return eitherStamp{l.NewStampReader(), stamp.NewReader(l.Plan.Calendar.Zone, l.Order, "")}
		},
	}
}

// eitherStamp reads --time-format, and also the usual forms, which other fields than --time may have.
type eitherStamp struct{ formatted, usual *stamp.Reader }

func (e eitherStamp) Read(text []byte) (int64, error) {
	if unix, err := e.formatted.Read(text); !errors.Is(err, stamp.ErrSyntax) {
		return unix, err
	}
	return e.usual.Read(text)
}

// datesField reports whether a batch's Times are those of one of the plan's fields.
func (l *Layout) datesField(field int) bool {
	return field == l.Plan.TimeField || l.UsesOwnStamps() && lex.SameName(l.Plan.Fields[field], l.Syntax.StampField)
}

// Operands holds a batch's columns in the form that the plan's expressions read.
type Operands struct {
	expr.Batch
	constants [job.FirstField]string
	isRead    [job.FirstField]bool
	dated     []int // the columns that have the batch's Times
}

// NewOperands returns operands for the layout's batches.
func (l *Layout) NewOperands() *Operands {
	o := &Operands{constants: [job.FirstField]string{job.FileColumn: l.Binding.File, job.HostColumn: l.Binding.Host}}
	o.Columns = make([]expr.Column, job.FirstField+len(l.Plan.Fields))
	for column := range o.isRead {
		o.isRead[column] = l.Plan.ReadsColumn(column)
	}
	for field := range l.Plan.Fields {
		if l.datesField(field) {
			o.dated = append(o.dated, job.FirstField+field)
		}
	}
	return o
}

// Load points the operands at a batch's columns. It may add to the batch's Extra.
func (o *Operands) Load(b *Batch) {
	o.Text = &b.Text
	for field, spans := range b.Columns {
		o.Columns[job.FirstField+field].Spans = spans
	}
	for _, column := range o.dated {
		o.Columns[column].Stamps = b.Times
	}
	for column, text := range o.constants {
		if !o.isRead[column] {
			continue
		}
		b.Extra = append(b.Extra, text...)
		spans := scan.Resize(o.Columns[column].Spans, len(b.Starts))
		for row := range spans {
			spans[row] = b.Since(len(b.Extra) - len(text))
		}
		o.Columns[column].Spans = spans
	}
}

// AllRows returns the numbers of a batch's rows.
func (b *Batch) AllRows() []uint32 {
	rows := make([]uint32, len(b.Starts))
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}

// BindNames returns those of the plan's phrases that are among a source's names.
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

// settleReadTimes learns the order of the dates that expressions read.
func settleReadTimes(s *Sniffer) (err error) {
	if s.Order != "" || stamp.OrderOf(s.Plan.TimeFormat) != "" {
		return nil
	}
	for field := range s.Plan.Fields {
		if s.datesField(field) || !s.Plan.Reads(field, expr.Time) {
			continue
		}
		if doubtful := s.SettleOrder(s.Layout, field); s.Order != "" {
			return s.refuseYearFirst(field)
		} else if doubtful != "" {
			err = ambiguousDate(doubtful)
		}
	}
	return err
}
