package number

import (
	"bytes"
	"strings"
)

// A Poll gathers what a source's numbers show of their decimal mark.
type Poll struct {
	Points, Commas int // numbers that fit only that mark
	// Open is a number that fits both marks; one with a comma, if there is any.
	Open string
}

// Add takes in a field, which need not be a number.
func (p *Poll) Add(field []byte) {
	if bytes.IndexByte(field, '.') < 0 && bytes.IndexByte(field, ',') < 0 {
		return
	}
	field = bytes.TrimSpace(field)
	a := splitAmount(field)
	digits := a.digits
	switch asPoint, asComma := fitsMarks(digits); {
	case !bytes.ContainsAny(digits, ".,"):
	case asPoint && (!asComma || groupsWithCommas(a.unit) && bytes.IndexByte(digits, ',') >= 0):
		p.Points++
	case asPoint && (p.Open == "" || bytes.IndexByte(digits, ',') >= 0 && !strings.Contains(p.Open, ",")):
		p.Open = string(field)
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
