package table

import (
	"cmp"
	"fmt"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/scan"
)

// A columns reads columns by position, a whole column at a time.
type columns struct {
	places     []int // the column of each of the plan's fields, or -1
	order      []int // the plan's fields, by rising column
	minColumns int
	tooShort   string // the reason for rejecting a row with fewer

	ends     scan.Bitmap // where the chunk's fields end
	from, to []uint32
	grid     grid
	// After Read, all rows have this width. If that is 0, each row's cursor is at the start of the column next.
	width   int
	cursors []uint32
	next    int
}

func placesEveryField(plan *job.Plan, d *parse.Dialect) bool {
	hasCues := len(d.Cues) == 0 || len(d.Cues) <= 2 && len(d.ColumnNames) == len(d.Columns) && !slices.Contains(d.Columns, -1)
	return hasCues && len(d.Columns) == len(plan.Fields) && !slices.ContainsFunc(d.Columns, func(column int) bool { return column < -1 || column >= lex.MaxColumns })
}

// newColumns returns columns that have yet to be placed.
func newColumns(l *parse.Layout) columns {
	return columns{minColumns: l.Plan.MinColumns, tooShort: fmt.Sprintf("fewer than %d columns", l.Plan.MinColumns)}
}

func (t *columns) place(p parse.Placing) {
	t.places, t.order = p.Columns, t.order[:0]
	for field := range t.places {
		t.order = append(t.order, field)
	}
	slices.SortFunc(t.order, func(a, b int) int { return cmp.Compare(t.places[a], t.places[b]) })
}

func (t *columns) Read(b *parse.Batch, rows []parse.Span) {
	if len(rows) == 0 {
		return
	}
	b.Starts = parse.AppendStarts(b.Starts, rows)
	t.width = 0
	if t.grid.find(t.ends, rows, len(t.places)) && t.grid.width >= t.minColumns && t.grid.width > slices.Max(t.places) {
		t.width = t.grid.width
		for field, column := range t.places {
			t.grid.pick(b.Columns[field], rows, column)
		}
		return
	}
	t.readBySkipping(b, rows)
}

// readBySkipping reads any rows. A cursor for each skips from one wanted field to the next, so the others cost nothing.
func (t *columns) readBySkipping(b *parse.Batch, rows []parse.Span) {
	t.from, t.to = scan.Resize(t.from, len(rows)), scan.Resize(t.to, len(rows))
	// No search need go further than the last row.
	ends := t.ends[:min(len(t.ends), int(rows[len(rows)-1].End/64+2))]
	from, to := t.from, t.to
	cursors, next := b.Starts, 0 // each cursor is at the start of the column next
	if t.minColumns > 1 {
		ends.Skip(to, b.Starts, t.minColumns-1)
		rows = t.rejectShort(b, rows, to)
		if len(rows) == len(to) && t.places[t.order[0]] >= t.minColumns-1 {
			cursors, next = to, t.minColumns-1
			from, to = to, from
		} else {
			cursors = b.Starts
		}
	}

	from, to = from[:len(rows)], to[:len(rows)]
	for i, field := range t.order {
		fields, column := b.Columns[field][:len(rows)], t.places[field]
		switch {
		case column < 0:
			clear(fields)
			continue
		case column < next:
			copy(fields, b.Columns[t.order[i-1]])
			continue
		case column > next:
			ends.Skip(from, cursors, column-next)
			cursors = from
		}
		ends.Skip(to, cursors, 1)
		clip(fields, rows, cursors, to)
		cursors, next = to, column+1
		from, to = to, from
	}
	t.cursors, t.next = cursors, next
}

// anyIsWider reports whether one of the rows just read, none of which was rejected, has more than so many columns.
func (t *columns) anyIsWider(rows []parse.Span, width int) bool {
	if t.width > 0 {
		return len(rows) > 0 && t.width > width
	}
	if len(rows) == 0 || t.next == 0 || t.next > width {
		return len(rows) > 0
	}
	cursors := t.cursors[:len(rows)]
	if t.next < width {
		t.ends[:min(len(t.ends), int(rows[len(rows)-1].End/64+2))].Skip(cursors, cursors, width-t.next)
	}
	for i, row := range rows {
		if cursors[i] <= row.End {
			return true
		}
	}
	return false
}

// clip sets each field to what lies between two cursors, as far as it is in its row.
func clip(fields, rows []parse.Span, from, to []uint32) {
	fields, from, to = fields[:len(rows)], from[:len(rows)], to[:len(rows)]
	for i, row := range rows {
		fields[i] = parse.Span{Start: min(from[i], row.End), End: min(to[i]-1, row.End)}
	}
}

// rejectShort keeps the rows that hold the start of their last required column.
func (t *columns) rejectShort(b *parse.Batch, rows []parse.Span, lastStarts []uint32) []parse.Span {
	first := 0
	for first < len(rows) && lastStarts[first] <= rows[first].End {
		first++
	}
	kept := rows[:first]
	for i := first; i < len(rows); i++ {
		if lastStarts[i] <= rows[i].End {
			kept = append(kept, rows[i])
			continue
		}
		b.Reject(rows[i], t.tooShort)
	}
	b.Starts = parse.AppendStarts(b.Starts[:first], kept[first:])
	return kept
}
