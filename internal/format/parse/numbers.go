package parse

import (
	"bytes"
	"fmt"
	"slices"

	"tally/internal/lex"
	"tally/internal/number"
)

// Notation returns how the source writes the numbers of one of the plan's fields.
func (l *Layout) Notation(field int) number.Notation {
	n := number.Notation{Mark: l.Decimal, PointMayGroup: l.Delimiter == ';', OneUnit: true}
	if field < len(l.Units) {
		n.Unit = l.Units[field]
	}
	return n
}

func (s *Sniffer) numericFields() (numeric []int) {
	for field := range s.Plan.Fields {
		if s.Plan.IsNumeric(field) {
			numeric = append(numeric, field)
		}
	}
	return numeric
}

// settleUnits learns the currency of each field that the job reads as a number, and refuses a field that has two.
func settleUnits(s *Sniffer) (err error) {
	numeric := s.numericFields()
	if len(numeric) == 0 {
		return nil
	}
	units := make([]string, len(s.Plan.Fields))
	unseen := slices.Clone(numeric) // fields without a number so far
	rows := 0
	s.Survey(s.Layout, func(b *Batch) bool {
		for _, field := range numeric {
			for _, value := range b.Columns[field] {
				text := bytes.TrimSpace(b.Bytes(value))
				if i := slices.Index(unseen, field); i >= 0 && number.Is(text) {
					unseen = slices.Delete(unseen, i, i+1)
				}
				switch unit := number.Unit(text); {
				case unit == nil || string(unit) == units[field]:
				case units[field] == "":
					units[field] = string(unit)
				default:
					err = fmt.Errorf("%s has amounts in both %s and %s, which cannot be added or compared: give each currency a column of its own",
						lex.Quote(s.Plan.Fields[field]), units[field], unit)
					return true
				}
			}
		}
		rows += len(b.Starts)
		return rows > patience
	}, func() bool { return len(unseen) > 0 })
	for len(units) > 0 && units[len(units)-1] == "" {
		units = units[:len(units)-1]
	}
	if len(units) > 0 {
		s.Units = units
	}
	return err
}

// settleDecimal learns the decimal mark from the fields that the job reads as
// numbers, and failing that from a table's other columns.
func settleDecimal(s *Sniffer) error {
	numeric := s.numericFields()
	if s.Decimal != 0 || len(numeric) == 0 {
		return nil
	}
	var own number.Poll
	isDoubtful := func() bool { return s.Notation(0).IsDoubtful([]byte(own.Open)) }
	s.Survey(s.Layout, func(b *Batch) bool {
		for _, field := range numeric {
			for _, value := range b.Columns[field] {
				own.Add(b.Bytes(value))
			}
		}
		return own.Mark() != 0
	}, func() bool { return own.Open != "" && s.Format != "jsonl" || isDoubtful() })

	if s.Decimal = own.Mark(); s.Decimal == 0 && own.Open != "" {
		s.Decimal = s.MarkOfTable()
	}
	switch {
	case s.Decimal == ',':
		s.Note("numbers have a decimal comma (--decimal)")
	case s.Decimal == '.' && isDoubtful():
		s.Note("numbers have a decimal point (--decimal)")
	case s.Decimal == 0 && isDoubtful():
		return TooFewLines(fmt.Errorf("%s %w", lex.Quote(own.Open), number.ErrAmbiguous))
	case own.Open != "" || own.Points > 0:
		s.Decimal = '.'
	}
	return nil
}

// MarkOfTable returns the decimal mark that all columns of a table's first rows agree on, or 0.
func (s *Sniffer) MarkOfTable() byte {
	if s.Syntax.FirstCells == nil {
		return 0
	}
	var all number.Poll
	for cell := range s.Syntax.FirstCells(s) {
		all.Add(cell)
	}
	// Between commas, "1,2" is more likely a list than a number.
	if all.Points > 0 && all.Commas > 0 || all.Commas > 0 && s.Delimiter != ';' {
		return 0
	}
	return all.Mark()
}
