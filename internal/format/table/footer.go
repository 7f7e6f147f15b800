package table

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/number"
)

var totalsLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|totale|totaal|итого|合計|合计):?$`)

// noteFooter names a last row that looks like a sheet's totals, which would
// double every sum. It still counts: leaving a record out is the user's choice.
func (s *sniffer) noteFooter() {
	end := s.Sample.End
	if s.Sample.Whole {
		end = s.Data[s.Body:]
	}
	end = bytes.TrimRight(end, " \r\n"+string(s.Delimiter))
	start := lex.AfterLast(end, s.Newline)
	if start == 0 {
		return
	}
	line, q := end[start:], quoting{s.Delimiter, s.Newline}
	var label string
	var labelColumn int
	var hasNumber, hasKey bool
	for at, column := 0, 0; at <= len(line); column++ {
		field, text := q.cellAt(line, at), parse.Text{Data: line}
		cell := bytes.TrimSpace(text.Bytes(q.unquote(&text, field)))
		switch at = int(field.End) + 1; {
		case number.IsAbsent(cell):
			continue
		case isQuantity(cell):
			hasNumber = true
		case label == "" && totalsLabel.Match(cell):
			label, labelColumn = string(cell), column
		default:
			return
		}
		hasKey = hasKey || slices.ContainsFunc(s.Plan.KeyFields, func(field int) bool { return s.Columns[field] == column })
	}
	isFiltered := slices.ContainsFunc(s.Plan.Filters, func(f job.Filter) bool { return s.Columns[f.Input] == labelColumn })
	if label == "" || !hasNumber || !hasKey || isFiltered {
		return
	}
	name := strconv.Itoa(labelColumn + 1)
	if field := slices.Index(s.Columns, labelColumn); field >= 0 {
		name = s.Plan.Fields[field]
	}
	s.Note("the last row, %s, looks like a sheet's totals and is read as a record (--where '%s!=%s' leaves it out)", lex.Quote(line), name, label)
}
