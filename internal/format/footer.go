package format

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"

	"tally/internal/job"
)

// EndSize is how much of a long source's end Sniff looks at.
const EndSize = 4 << 10

var totalsLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|totale|totaal|итого|合計|合计):?$`)

// noteFooter names a last row that looks like a sheet's totals, which would
// double every sum. It still counts: leaving a record out is the user's choice.
func (s *sniffer) noteFooter() {
	end := s.sample.End
	if s.sample.Whole {
		end = s.data[s.Body:]
	}
	end = bytes.TrimRight(end, " \r\n"+string(s.Delimiter))
	start := afterLast(end, s.Newline)
	if start == 0 {
		return
	}
	line, q := end[start:], quoting{s.Delimiter, s.Newline}
	var label string
	var labelColumn int
	var hasNumber, hasKey bool
	for at, column := 0, 0; at <= len(line); column++ {
		field, text := q.cellAt(line, at), Text{Data: line}
		cell := bytes.TrimSpace(text.Bytes(q.unquote(&text, field)))
		switch at = int(field.End) + 1; {
		case IsAbsent(cell):
			continue
		case isQuantity(cell):
			hasNumber = true
		case label == "" && totalsLabel.Match(cell):
			label, labelColumn = string(cell), column
		default:
			return
		}
		hasKey = hasKey || slices.ContainsFunc(s.plan.KeyFields, func(field int) bool { return s.Columns[field] == column })
	}
	isFiltered := slices.ContainsFunc(s.plan.Filters, func(f job.Filter) bool { return s.Columns[f.Input] == labelColumn })
	if label == "" || !hasNumber || !hasKey || isFiltered {
		return
	}
	name := strconv.Itoa(labelColumn + 1)
	if field := slices.Index(s.Columns, labelColumn); field >= 0 {
		name = s.plan.Fields[field]
	}
	s.note("the last row, %s, looks like a sheet's totals and is read as a record (--where '%s!=%s' leaves it out)", quote(line), name, label)
}
