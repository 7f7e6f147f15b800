package number

import (
	"bytes"
	"strings"

	"tally/internal/lex"
)

// A Poll gathers what a source's numbers show of their decimal mark.
type Poll struct {
	Points, Commas int // numbers that fit only that mark
	// Open is a number that fits both marks; one with a comma, if there is any.
	Open string

	// What the whole numbers show: whether one is not 0, how many there are, and the most digits that one has.
	hasWhole           bool
	wholes, mostDigits int
	endsInZero         bool // one of the numbers that fit both marks
}

// NearsThousand reports whether there are many whole numbers, of up to three digits, so that 1.234 may be the next.
func (p *Poll) NearsThousand() bool { return p.wholes >= 20 && p.mostDigits == 3 }

// PointMayGroup reports whether the whole numbers make it doubtful that the only others, such as 1.250, have decimals.
// What writes 5 for five would not end a fraction with a zero.
func (p *Poll) PointMayGroup() bool {
	return p.Open != "" && p.Mark() == 0 && (p.hasWhole && p.endsInZero || p.NearsThousand())
}

// Add takes in a field, which need not be a number.
func (p *Poll) Add(field []byte) {
	if bytes.IndexByte(field, '.') < 0 && bytes.IndexByte(field, ',') < 0 {
		if n := lex.SkipDigits(field, 0); n > 0 && n == len(field) {
			p.wholes++
			p.mostDigits = max(p.mostDigits, n)
			p.hasWhole = p.hasWhole || field[0] != '0'
		}
		return
	}
	field = trim(field)
	a := splitAmount(field)
	digits := a.digits
	switch asPoint, asComma := fitsMarks(digits); {
	case !bytes.ContainsAny(digits, ".,"):
	case asPoint && (!asComma || groupsWithCommas(a.unit) && bytes.IndexByte(digits, ',') >= 0):
		p.Points++
	case asPoint:
		p.endsInZero = p.endsInZero || digits[len(digits)-1] == '0'
		if p.Open == "" || bytes.IndexByte(digits, ',') >= 0 && !strings.Contains(p.Open, ",") {
			p.Open = string(field)
		}
	case asComma && !asPoint:
		p.Commas++
	}
}

// Mark returns the decimal mark that most numbers show, or 0.
func (p *Poll) Mark() byte {
	switch {
	case p.Points > p.Commas:
		return '.'
	case p.Commas > p.Points:
		return ','
	}
	return 0
}
