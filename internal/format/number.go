package format

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"tally/internal/decimal"
)

// IsAbsent reports whether a trimmed field stands for no value.
func IsAbsent(field []byte) bool {
	if len(field) == 0 || len(field) > 4 || isDigit(field[0]) {
		return len(field) == 0
	}
	for _, none := range [...]string{"-", "NA", "N/A", "null"} {
		if bytes.EqualFold(field, []byte(none)) {
			return true
		}
	}
	return false
}

// Number reads a field as the source writes numbers. A value that stands for
// none is not present; other text is an error that can be shown as it is.
func (p *Parser) Number(field []byte) (n decimal.Number, present bool, err error) {
	mark := p.layout.Decimal
	if mark == '.' || mark == 0 && p.layout.Delimiter != ';' || bytes.IndexByte(field, '.') < 0 {
		if n, err = decimal.Parse(field); err == nil {
			return n, true, nil
		}
	}
	if field = bytes.TrimSpace(field); IsAbsent(field) {
		return n, false, nil
	}
	if mark == 0 {
		asPoint, asComma := readBothWays(field)
		if mark = '.'; asComma && !asPoint {
			mark = ','
		} else if asComma && p.layout.isDoubtful(field) {
			return n, false, doubtfulNumber(field)
		}
	}
	var fits bool
	if p.digits, fits = plainNumber(p.digits[:0], field, mark); fits {
		if n, err = decimal.Parse(p.digits); err == nil {
			return n, true, nil
		}
	}
	return n, false, notANumber(field, mark, err)
}

func notANumber(field []byte, mark byte, cause error) error {
	if errors.Is(cause, decimal.ErrOverflow) {
		return fmt.Errorf("%s: %w", quote(field), cause)
	}
	if asPoint, asComma := readBothWays(field); asPoint || asComma {
		return fmt.Errorf("%s is %w where the decimal mark is %q (--decimal)", quote(field), decimal.ErrSyntax, mark)
	}
	return fmt.Errorf("%s is %w", quote(field), decimal.ErrSyntax)
}

func doubtfulNumber(field []byte) error {
	return fmt.Errorf("%s %w", quote(field), ErrAmbiguous)
}

// isDoubtful reports whether a number that can be read both ways has two values
// worth doubting. A point is a decimal point, except between the semicolons
// that spreadsheets write where the comma is the decimal mark.
func (l *layout) isDoubtful(number []byte) bool {
	return bytes.IndexByte(number, ',') >= 0 || l.Delimiter == ';' && bytes.IndexByte(number, '.') >= 0
}

// readBothWays reports whether text is a number with a decimal point, and with a decimal comma.
func readBothWays(text []byte) (asPoint, asComma bool) {
	var scratch [32]byte
	_, asPoint = plainNumber(scratch[:0], text, '.')
	_, asComma = plainNumber(scratch[:0], text, ',')
	return asPoint, asComma
}

var groupMarks = [...]string{",", ".", " ", "\u00a0", "\u202f", "\u2009", "'", "’"}

// plainNumber appends text as decimal.Parse reads it, if it is a number with that decimal mark.
func plainNumber(dst, text []byte, mark byte) (plain []byte, fits bool) {
	if rest, found := bytes.CutPrefix(text, []byte("−")); found {
		dst, text = append(dst, '-'), rest
	} else {
		dst, text = moveSign(dst, text)
	}
	start := len(dst)
	dst, text = moveDigits(dst, text)
	if first := len(dst) - start; first > 0 && first <= 3 && dst[start] != '0' && len(text) > 0 && text[0] != mark {
		if dst, text, fits = moveGroups(dst, text); !fits {
			return dst, false
		}
	}
	digits := len(dst) - start
	if len(text) > 0 && text[0] == mark {
		dst, text = moveDigits(append(dst, '.'), text[1:])
		digits = len(dst) - start - 1
	}
	if len(text) > 1 && text[0]|0x20 == 'e' && isDigit(text[len(text)-1]) {
		dst, text = moveDigits(moveSign(append(dst, 'e'), text[1:]))
	}
	return dst, digits > 0 && len(text) == 0
}

// moveGroups moves any groups of digits: threes, or as in India twos and a last three.
func moveGroups(dst, text []byte) (longer, rest []byte, fits bool) {
	for _, mark := range groupMarks {
		size := 0
		for bytes.HasPrefix(text, []byte(mark)) {
			before, previous := len(dst), size
			dst, text = moveDigits(dst, text[len(mark):])
			if size = len(dst) - before; size != 3 && (size != 2 || previous == 3) {
				return dst, text, false
			}
		}
		if size > 0 {
			return dst, text, size == 3
		}
	}
	return dst, text, true
}

func moveSign(dst, text []byte) (longer, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return append(dst, text[0]), text[1:]
	}
	return dst, text
}

func moveDigits(dst, text []byte) (longer, rest []byte) {
	n := skipDigits(text, 0)
	return append(dst, text[:n]...), text[n:]
}

// A poll gathers what numbers show of their decimal mark.
type poll struct {
	points, commas int
	open           string // a number that can be read both ways; one with a comma if there is any
}

func (p *poll) add(text []byte) {
	if bytes.IndexByte(text, '.') < 0 && bytes.IndexByte(text, ',') < 0 {
		return
	}
	text = bytes.TrimSpace(text)
	switch asPoint, asComma := readBothWays(text); {
	case asPoint && asComma && (p.open == "" || bytes.IndexByte(text, ',') >= 0 && !strings.Contains(p.open, ",")):
		p.open = string(text)
	case asPoint && !asComma:
		p.points++
	case asComma && !asPoint:
		p.commas++
	}
}

// mark returns the decimal mark that most numbers show, or 0.
func (p *poll) mark() byte {
	switch {
	case p.points > p.commas:
		return '.'
	case p.commas > p.points:
		return ','
	}
	return 0
}

// settleDecimal learns the decimal mark from the fields that the job reads as
// numbers, and failing that from a table's other columns.
func settleDecimal(s *sniffer) error {
	var numeric []int
	for field := range s.plan.Fields {
		if s.plan.IsNumeric(field) {
			numeric = append(numeric, field)
		}
	}
	if s.Decimal != 0 || len(numeric) == 0 {
		return nil
	}
	var own poll
	s.survey(s.layout, func(b *Batch) bool {
		for _, field := range numeric {
			for _, value := range b.Columns[field] {
				own.add(b.Bytes(value))
			}
		}
		return own.mark() != 0
	}, func() bool { return own.open != "" && s.Format != "jsonl" || s.isDoubtful([]byte(own.open)) })

	if s.Decimal = own.mark(); s.Decimal == 0 && own.open != "" {
		s.Decimal = s.markOfTable()
	}
	switch {
	case s.Decimal == ',':
		s.note("numbers have a decimal comma (--decimal)")
	case s.Decimal == '.' && s.isDoubtful([]byte(own.open)):
		s.note("numbers have a decimal point (--decimal)")
	case s.Decimal == 0 && s.isDoubtful([]byte(own.open)):
		return tooFewLines{doubtfulNumber([]byte(own.open))}
	case own.open != "" || own.points > 0:
		s.Decimal = '.'
	}
	return nil
}

// markOfTable returns the decimal mark that all columns of a table's first rows agree on, or 0.
func (s *sniffer) markOfTable() byte {
	if s.Delimiter == 0 {
		return 0
	}
	var all poll
	for _, r := range s.delimitedRows(s.Delimiter, int(s.Body)) {
		for column := range r.filled {
			all.add(s.cell(r, column))
		}
	}
	// Between commas, "1,2" is more likely a list than a number.
	if all.points > 0 && all.commas > 0 || all.commas > 0 && s.Delimiter != ';' {
		return 0
	}
	return all.mark()
}

// ErrAmbiguous is a number that can be read in two ways.
var ErrAmbiguous = errors.New("could have grouped digits or decimals, and no row shows which: set --decimal . or --decimal ,")
