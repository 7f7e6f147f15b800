package parse

import (
	"errors"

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
