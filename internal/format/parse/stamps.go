package parse

import (
	"bytes"
	"fmt"
	"time"

	"tally/internal/expr"
	"tally/internal/lex"
	"tally/internal/stamp"
)

// SettleOrder learns from a field's dates whether the day or the month comes first. If no
// date shows it, it returns the first one that could be read both ways, or "" if there is none.
func (s *Sniffer) SettleOrder(l Layout, field int) (doubtful string) {
	var example string
	var isDotted bool
	ordered := 0
	s.Survey(l, func(b *Batch) bool {
		var previous []byte
		for _, value := range b.Columns[field] {
			text := bytes.TrimSpace(b.Bytes(value))
			if len(text) == 0 || bytes.Equal(text, previous) {
				continue
			}
			previous = text
			var date stamp.Stamp
			text = bytes.Trim(text, "[]")
			if !date.ScanAll(text) {
				date.Scan(text)
			}
			order, ambiguous := date.Order()
			if order != "" {
				s.Order = order
				example = string(text)
				return true
			}
			if ambiguous && doubtful == "" {
				doubtful = string(text)
				isDotted = date.IsDotted()
			}
			// A source whose first dates need no order is taken to have none that do.
			ordered += lex.One(!date.IsUnordered())
			if ordered >= 8 && doubtful == "" {
				return true
			}
		}
		return false
	}, func() bool { return doubtful != "" && !isDotted || ordered == 0 })
	if s.Order == "" && isDotted {
		s.Order = stamp.DayFirst
		example = doubtful
	}
	if s.Order == "" {
		return doubtful
	}
	s.Note("dates are %s, as %s shows (--time-format)", describeOrder(s.Order), lex.Quote(example))
	return ""
}

func describeOrder(order stamp.Order) string {
	if order == stamp.MonthFirst {
		return "month first"
	}
	return "day first"
}

func settleTimeField(s *Sniffer) error {
	if !s.hasStampColumn() {
		return nil
	}
	settleYears(s)
	if s.Plan.TimeFormat != "" || s.UsesOwnStamps() {
		return nil
	}
	if err := s.refuseFalseEpochs(); err != nil {
		return err
	}
	if doubtful := s.SettleOrder(s.Layout, s.Plan.TimeField); doubtful != "" {
		return ambiguousDate(doubtful)
	}
	return s.refuseYearFirst(s.Plan.TimeField)
}

// refuseYearFirst refuses stamps such as 17/06/09 20:10:40 if their first number stays while their last goes on by one, as days do.
func (s *Sniffer) refuseYearFirst(field int) (err error) {
	if s.Order != stamp.DayFirst {
		return nil
	}
	var year, day int // if the year comes first
	var example []byte
	s.Survey(s.Layout, func(b *Batch) bool {
		for _, value := range b.Columns[field] {
			var date stamp.Stamp
			text := bytes.TrimSpace(b.Bytes(value))
			if len(example) > 0 && bytes.HasPrefix(text, example[:min(len(example), len("17/06/09"))]) || date.Scan(text) == 0 {
				continue
			}
			first, last, mayBe := date.MayBeYearFirst()
			if !mayBe || !date.HasClock || year != 0 && first != year {
				err = nil
				return true
			}
			if year != 0 && last == day+1 {
				err = fmt.Errorf("%s and then %s could have their year first or last: set --time-format, such as '%%y/%%m/%%d %%H:%%M:%%S'", lex.Quote(example), lex.Quote(text))
			}
			year = first
			day = last
			example = bytes.Clone(text)
		}
		return false
	}, func() bool { return err == nil })
	return err
}

func ambiguousDate(text string) error {
	return TooFewLines(fmt.Errorf("%s %w, and no row shows which: set --time-format, such as '%%d/%%m/%%Y' or '%%m/%%d/%%Y'",
		lex.Quote(text), stamp.ErrAmbiguous))
}

// refuseFalseEpochs refuses numbers that are more likely dates than the seconds since 1970 that they would pass for.
func (s *Sniffer) refuseFalseEpochs() (err error) {
	s.Survey(s.Layout, func(b *Batch) bool {
		for _, value := range b.Columns[s.Plan.TimeField] {
			switch text := bytes.TrimSpace(b.Bytes(value)); {
			case len(text) == 0:
			case IsYear(text):
				err = fmt.Errorf("the time %s could be a year or seconds since 1970: set --time-format %%Y or %%s", lex.Quote(text))
			case lex.SkipDigits(text, 0) == 5 && '3' <= text[0] && text[0] <= '5':
				err = fmt.Errorf("the time %s looks like a spreadsheet's day number: save the column as dates, or for seconds since 1970 set --time-format %%s", lex.Quote(text))
			case dateFormatOf(text) != "":
				err = fmt.Errorf("the time %s could be a date or seconds since 1970: set --time-format %s or %%s", lex.Quote(text), dateFormatOf(text))
			default:
				err = nil
				return true
			}
		}
		return false
	}, func() bool { return false })
	return err
}

// IsYear reports whether text is a year from 1900 to 2099.
func IsYear(cell []byte) bool {
	return len(cell) == 4 && lex.HasAnyPrefix(cell, "19", "20") && lex.IsDigit(cell[2]) && lex.IsDigit(cell[3])
}

// dateFormatOf returns the --time-format under which some digits are a date, if there is one.
func dateFormatOf(digits []byte) string {
	for _, form := range [...]struct{ layout, format string }{
		{"200601", "%Y%m"}, {"2006010215", "%Y%m%d%H"}, {"060102", "%y%m%d"}, {"02012006", "%d%m%Y"}, {"01022006", "%m%d%Y"},
	} {
		if len(digits) != len(form.layout) {
			continue
		}
		if date, err := time.Parse(form.layout, string(digits)); err == nil && 1900 < date.Year() && date.Year() < 2100 {
			return form.format
		}
	}
	return ""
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
