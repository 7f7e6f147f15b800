package table

import (
	"bytes"
	"fmt"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/scan"
)

// In a table whose first rows all have one width, a row of another width shows a delimiter or
// a line break that belongs to a field. Read as it stands, its columns would be out of place.

// settleEvenness checks the rows from here on against the table's width, unless many of the first ones exceed it.
func (s *sniffer) settleEvenness(rows []row) {
	if s.Width < 2 || s.Plan.MinColumns > 0 || s.Options.IsDecoded {
		return
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return int64(r.line.Start) < s.Body })
	wide := 0
	for _, r := range rows {
		wide += lex.One(len(r.cells) > s.Width && !s.hasPunctuation(r, s.Width) && !s.hasSplitNumber(r))
	}
	if s.IsEven = wide == 0 || 2*wide < len(rows); !s.IsEven || len(s.Headings) == 0 || len(s.Columns) == 0 {
		return
	}
	for column := slices.Max(s.Columns); 0 < column && column < s.Width && s.Anchor == 0; column++ {
		if s.holdsQuantities(rows, column, nil) && (column+1 == s.Width || !s.holdsQuantities(rows, column+1, nil)) {
			s.Anchor = column
		}
	}
	s.EndsInProse = slices.Max(s.Columns) < s.Width-1 && s.hasProseOnlyLast(rows)
}

// hasProseOnlyLast reports whether the last column mostly has several words, as a log's message does, and the others after the first never do.
func (s *sniffer) hasProseOnlyLast(rows []row) bool {
	prose := 0
	for _, r := range rows {
		for column := 1; column < s.Width-1; column++ {
			if hasWords(s.cell(r, column)) {
				return false
			}
		}
		prose += lex.One(hasWords(s.cell(r, s.Width-1)))
	}
	return 2*prose > len(rows)
}

func hasWords(cell []byte) bool { return bytes.IndexByte(bytes.TrimSpace(cell), ' ') >= 0 }

// hasPunctuation reports whether a row has so many columns if its delimiters that a space follows are text.
func (s *sniffer) hasPunctuation(r row, width int) bool {
	spaced := 0
	for _, cell := range r.cells[1:] {
		spaced += lex.One(isPunctuation(s.Text(r.line), int(cell.Start-r.line.Start)-1))
	}
	return spaced > 0 && len(r.cells)-spaced == width
}

// isPunctuation reports whether the delimiter at line[at] stands as a comma does in prose.
func isPunctuation(line []byte, at int) bool {
	if at < 1 || at+2 >= len(line) {
		return false
	}
	mark := line[at]
	return (mark == ',' || mark == ';') && line[at-1] != mark && line[at+1] == ' ' && line[at+2] != mark
}

// hasSplitNumber reports whether the job adds up the last column, and digits follow it as the only surplus: 10,5 or 1,200.
func (s *sniffer) hasSplitNumber(r row) bool {
	field, rest := slices.Index(s.Columns, s.Width-1), s.cell(r, s.Width)
	return s.Delimiter == ',' && field >= 0 && s.Plan.IsNumeric(field) && r.filled == s.Width+1 && isQuantity(rest)
}

// A widthCheck deals with the rows of an even table that have too many columns.
type widthCheck struct {
	// isStrict says that such a row is rejected unless it can be mended. Otherwise its surplus is passed over.
	isStrict bool
	width    int
	// These are the dialect's, under the first header.
	anchor      int
	endsInProse bool

	ends []int // of the row at hand
}

// newWidthCheck returns nil if the job's columns cannot be out of place.
func newWidthCheck(l *parse.Layout, p parse.Placing) *widthCheck {
	hasHeader := len(l.Headings) > 0
	readsLater := slices.ContainsFunc(p.Columns, func(column int) bool { return column > 0 })
	if !l.IsEven || !hasHeader && !readsLater {
		return nil
	}
	w := &widthCheck{isStrict: hasHeader && readsLater, width: p.Width}
	if l.ContextOf(p) == 0 {
		w.anchor, w.endsInProse = l.Anchor, l.EndsInProse
	}
	return w
}

// sift mends the wide rows, and returns those that are not rejected.
func (w *widthCheck) sift(b *parse.Batch, rows []parse.Span, s *splitter) []parse.Span {
	return slices.DeleteFunc(rows, func(row parse.Span) bool {
		w.ends = w.ends[:0]
		for at := s.ends.Next(int(row.Start)); at < int(row.End); at = s.ends.Next(at + 1) {
			w.ends = append(w.ends, at)
		}
		data := b.Data[:row.End]
		if len(w.ends) < w.width || w.mend(data, int(row.Start), s) || !w.isStrict {
			return false
		}
		if surplus := data[w.ends[w.width-1]:]; len(bytes.Trim(surplus, " "+string(s.delimiter)+string(s.quote))) == 0 {
			return false
		}
		if w.isAnchored(&b.Text, row, s) {
			return false
		}
		b.Reject(row, fmt.Sprintf("%d columns under a header of %d: put quotes around a field that has a %q in it, or count such rows as they are with --min-columns 1",
			len(w.ends)+1, w.width, s.delimiter))
		return true
	})
}

// isAnchored reports whether a row's surplus comes after the job's columns: the prose of the last column starts in
// its place, or the anchor has its number and none stands where a delimiter too many would have moved it.
func (w *widthCheck) isAnchored(t *parse.Text, row parse.Span, s *splitter) bool {
	cells, anchor := s.appendCells(nil, t, row), w.anchor
	if w.endsInProse && hasWords(t.Bytes(cells[w.width-1])) {
		return true
	}
	if anchor <= 0 || anchor >= w.width {
		return false
	}
	cells = cells[anchor:][:1+len(cells)-w.width]
	isNumber := func(cell parse.Span) bool { return isQuantity(bytes.TrimSpace(t.Bytes(cell))) }
	return isNumber(cells[0]) && !slices.ContainsFunc(cells[1:], isNumber)
}

// mend looks for one kind of delimiter that accounts for all of a row's surplus: those
// after a backslash, between apostrophes, or before a space. It makes them part of their fields.
func (w *widthCheck) mend(data []byte, start int, s *splitter) bool {
	var enclosed scan.Bitmap // by apostrophes, from start on
	if bytes.IndexByte(data[start:], '\'') >= 0 {
		enclosed = make(scan.Bitmap, (len(data)-start)/64+2)
		for open, closer := range s.withApostrophes().pairs(data[start:], 0, true) {
			for i := open; i < closer; i++ {
				enclosed.Set(i)
			}
		}
	}
	for _, isText := range []func(at int) bool{
		func(at int) bool { return isEscaped(data, at) },
		func(at int) bool { return enclosed != nil && enclosed.From(at-start)&1 != 0 },
		func(at int) bool { return isPunctuation(data[start:], at-start) },
	} {
		texts := 0
		for _, at := range w.ends {
			texts += lex.One(isText(at))
		}
		if len(w.ends)+1-texts != w.width {
			continue
		}
		for _, at := range w.ends {
			if isText(at) {
				s.ends.Clear(at, at+1)
			}
		}
		s.isMended = true
		return true
	}
	return false
}
