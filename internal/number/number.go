// Package number reads numbers as people and spreadsheets write them: with grouped
// digits, a decimal comma, a currency or percent sign, or brackets for a minus.
package number

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"tally/internal/decimal"
	"tally/internal/lex"
)

// ErrAmbiguous is a number that can be read in two ways.
var ErrAmbiguous = errors.New("could have grouped digits or decimals, and no row shows which: set --decimal . or --decimal ,")

// A Notation is how one field of one source writes its numbers. The zero
// Notation reads any number that can be read in only one way.
type Notation struct {
	// Mark is the decimal mark, '.' or ',', or 0 if no number has shown it.
	Mark byte
	// PointMayGroup says that without a Mark 1.234 is as doubtful as 1,234. It holds
	// between the semicolons that spreadsheets write where the comma is the decimal mark, and see Poll.NearsThousand.
	PointMayGroup bool
	// FollowsWholes says that without a Mark 1.500 is doubtful: what writes 5 for five would write 1.5.
	FollowsWholes bool
	// With OneUnit, a number may have Unit or none. Any other currency is an error, so that two are never added.
	OneUnit bool
	Unit    string
	// HasTruths says that the field holds words for true and false, which are then 1 and 0.
	HasTruths bool
}

// Read returns the number in a field. 5% is 5. A field that stands for no value
// is not present; any other text is an error that can be shown as it is.
func (n Notation) Read(field []byte) (value decimal.Number, present bool, err error) {
	if n.Mark == '.' || n.Mark == 0 && !n.pointMayGroup(field) || bytes.IndexByte(field, '.') < 0 {
		if value, err = decimal.Parse(field); err == nil {
			return value, true, nil
		}
	}
	if field = trim(field); IsMissing(field) {
		return value, false, nil
	}
	if n.HasTruths {
		if truth, isTruth := Truth(field); isTruth {
			return decimal.Int(int64(lex.One(truth))), true, nil
		}
	}
	value, err = n.readAmount(field)
	return value, err == nil, err
}

// trim takes off a field's outer spaces, and a comma after its last digit. That one is
// punctuation: as a decimal mark it would make the point in "1.500," group digits.
func trim(field []byte) []byte {
	field = bytes.TrimSpace(field)
	if last := len(field) - 1; last > 0 && field[last] == ',' && lex.IsDigit(field[last-1]) {
		return field[:last]
	}
	return field
}

func (n Notation) readAmount(field []byte) (decimal.Number, error) {
	a, mark := splitAmount(field), n.Mark
	if mark == 0 {
		mark = '.'
		switch asPoint, asComma := fitsMarks(a.digits); {
		case asComma && !asPoint:
			mark = ','
		case asComma && n.IsDoubtful(field) && !groupsWithCommas(a.unit):
			return decimal.Number{}, fmt.Errorf("%s %w", lex.Quote(field), ErrAmbiguous)
		}
	}
	plain := make([]byte, 0, 32)
	if a.isNegative {
		plain = append(plain, '-')
	}
	plain, fits := plainNumber(plain, a.digits, mark)
	switch {
	case !fits && Is(field):
		return decimal.Number{}, fmt.Errorf("%s is %w where the decimal mark is %q (--decimal)", lex.Quote(field), decimal.ErrSyntax, mark)
	case !fits && !utf8.Valid(field):
		return decimal.Number{}, fmt.Errorf("%s is %w in UTF-8: give --encoding, such as windows-1252", lex.Quote(field), decimal.ErrSyntax)
	case !fits:
		return decimal.Number{}, fmt.Errorf("%s is %w", lex.Quote(field), decimal.ErrSyntax)
	case n.OneUnit && len(a.unit) > 0 && string(a.unit) != n.Unit:
		return decimal.Number{}, fmt.Errorf("%s is in %s, and the field's first values are not", lex.Quote(field), a.unit)
	}
	value, err := decimal.Parse(plain)
	if err != nil {
		return value, fmt.Errorf("%s: %w", lex.Quote(field), err)
	}
	return value, nil
}

// IsDoubtful reports whether a number that fits either decimal mark has two values worth doubting.
// Where the euro follows its amount, points group digits.
func (n Notation) IsDoubtful(text []byte) bool {
	return bytes.IndexByte(text, ',') >= 0 || bytes.IndexByte(text, '.') >= 0 && (n.pointMayGroup(text) || bytes.HasSuffix(text, []byte("€")))
}

func (n Notation) pointMayGroup(text []byte) bool {
	return n.PointMayGroup || n.FollowsWholes && len(text) > 4 && text[len(text)-4] == '.' && text[len(text)-1] == '0'
}

// groupsWithCommas reports whether a currency shows that 1,234 is over a thousand: no price in it has three decimals after a comma.
func groupsWithCommas(unit []byte) bool { return isAnyOf(unit, "$", "US$", "£", "¥", "₹", "₩") }

// Is reports whether trimmed text is a number in some notation.
func Is(text []byte) bool {
	asPoint, asComma := fitsMarks(splitAmount(text).digits)
	return asPoint || asComma
}

// Truth reads trimmed text that says true or false, as yes, N and 1 do too.
func Truth(text []byte) (truth, isTruth bool) {
	for i, word := range [...]string{"true", "false", "1", "0", "yes", "no", "t", "f", "y", "n"} {
		if len(text) == len(word) && bytes.EqualFold(text, []byte(word)) {
			return i%2 == 0, true
		}
	}
	return false, false
}

// Unit returns the currency or percent sign of a trimmed number, or nothing.
func Unit(text []byte) []byte {
	if len(text) == 0 || lex.IsDigit(text[0]) && lex.IsDigit(text[len(text)-1]) {
		return nil
	}
	if unit := splitAmount(text).unit; len(unit) > 0 && Is(text) {
		return unit
	}
	return nil
}

// IsAbsent reports whether a trimmed field stands for no value, be it of text or of numbers.
func IsAbsent(field []byte) bool {
	if len(field) == 0 || len(field) > 4 && field[0] != '#' || lex.IsDigit(field[0]) {
		return len(field) == 0
	}
	if field[0] == '#' {
		return isSheetError(field)
	}
	return string(field) == "NaN" || isAnyOf(field, "-", "NA", "N/A", "null", `\N`)
}

// IsMissing is IsAbsent where a number is expected. There it also knows words that could be names elsewhere.
func IsMissing(field []byte) bool {
	if IsAbsent(field) || isAnyOf(field, "nan", "-nan", "None", "nil", "<NA>", "n.a.", "(empty)", "--", "–", "—", "..") {
		return true
	}
	// Accounts write a currency sign and a dash for no amount.
	if rest, found := bytes.CutSuffix(field, []byte("-")); found {
		return isUnit(bytes.TrimSpace(rest))
	}
	rest, found := bytes.CutPrefix(field, []byte("-"))
	return found && isUnit(bytes.TrimSpace(rest)) || len(field) == 7 && lex.HasPrefix(field, "Err:5")
}

// isSheetError knows #N/A, and the shape that #DIV/0! and #NAME? have in any language.
func isSheetError(field []byte) bool {
	last := field[len(field)-1]
	return isAnyOf(field, "#N/A", "#NV", "#N/D", "#N/B", "#Н/Д") ||
		(last == '!' || last == '?') && len(field) > 4 && len(field) < 20 && bytes.Equal(field, bytes.ToUpper(field))
}

func isAnyOf(field []byte, words ...string) bool {
	for _, word := range words {
		if len(field) == len(word) && strings.EqualFold(lex.View(field), word) {
			return true
		}
	}
	return false
}
