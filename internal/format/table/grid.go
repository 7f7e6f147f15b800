package table

import (
	"slices"

	"tally/internal/format/parse"
	"tally/internal/scan"
)

// A grid lists the end of every field of some rows that all have one width, as in most tables. A column is then every so many of that list.
type grid struct {
	ends  []uint32
	width int

	listed []uint32 // the memory of ends
	pause  int      // how many batches are not tried, since one was ragged
}

// find reports whether some rows are a grid, and short enough that listing costs less than skipping to so many columns.
func (g *grid) find(ends scan.Bitmap, rows []parse.Span, columns int) bool {
	first, last := int(rows[0].Start/64), int((rows[len(rows)-1].End+1)/64)
	if columns == 0 || last-first > len(rows)*columns {
		return false
	}
	if g.pause > 0 {
		g.pause--
		return false
	}
	g.listed = scan.Positions(g.listed[:0], ends[first:min(last+1, len(ends))], uint32(64*first))
	earlier, _ := slices.BinarySearch(g.listed, rows[0].Start)
	g.ends = g.listed[earlier:]
	delimiters, _ := slices.BinarySearch(g.ends, rows[0].End)
	g.width = delimiters + 1
	if g.width < 2 || g.width*len(rows) > len(g.ends) || !g.fits(rows) {
		g.pause = 15
		return false
	}
	return true
}

// fits reports whether each row holds its share of the ends but for the last, which is thus the row's own.
//
//go:noinline
func (g *grid) fits(rows []parse.Span) bool {
	ends, width, at := g.ends, g.width, 0
	for i := range rows {
		first := ends[at]
		at += width
		if first < rows[i].Start || ends[at-2] >= rows[i].End || ends[at-1] < rows[i].End {
			return false
		}
	}
	return true
}

// pick fills fields with one column, or with nothing for a negative one.
func (g *grid) pick(fields, rows []parse.Span, column int) {
	fields = fields[:len(rows)]
	ends, width, at := g.ends, g.width, column
	switch {
	case column < 0:
		clear(fields)
	case column == 0:
		for i := range rows {
			fields[i] = parse.Span{Start: rows[i].Start, End: ends[at]}
			at += width
		}
	case column == width-1: // a CR may follow it
		for i := range rows {
			fields[i] = parse.Span{Start: ends[at-1] + 1, End: rows[i].End}
			at += width
		}
	default:
		for i := range fields {
			fields[i] = parse.Span{Start: ends[at-1] + 1, End: ends[at]}
			at += width
		}
	}
}
