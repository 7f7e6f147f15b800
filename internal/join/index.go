package join

import (
	"bytes"
	"fmt"
	"slices"

	"tally/internal/dict"
	"tally/internal/job"
	"tally/internal/lex"
)

// An index holds a table's first column, spelled as keys are. No value comes twice, so each one's id is its row.
type index struct{ *dict.Table }

func (t *fileTable) Finder(lower bool) (Finder, error) {
	if lower {
		return t.lowered()
	}
	return t.exact()
}

func (t *fileTable) newIndex(lower bool) (*index, error) {
	const together = 1024
	plan, err := job.Definition{Name: "table", Lower: lower}.Compile()
	if err != nil {
		return nil, err
	}
	cells, normalizer := t.cells[0][1:], plan.NewNormalizer()
	x := &index{dict.NewTable(len(cells))}
	hasPoints := !slices.ContainsFunc(cells, func(cell lex.Span) bool { return !hasPoint(t.cell(cell)) })
	var text lex.Text
	var values []lex.Span
	for some := range slices.Chunk(cells, together) {
		text.Extra, values = text.Extra[:0], values[:0]
		for _, cell := range some {
			start := len(text.Extra)
			text.Extra = normalizer.AppendField(text.Extra, 0, t.text.Bytes(cell))
			if hasPoints {
				text.Extra = text.Extra[:len(text.Extra)-len(point)]
			}
			values = append(values, text.Since(start))
		}
		first := x.Len() + 1
		for i, row := range x.Add(&text, values) {
			if int(row) != first+i {
				return nil, fmt.Errorf("the column %s has %s twice, so a key would have two rows: remove one, or join by another column", lex.Quote(t.columns[0]), lex.Quote(x.Value(row)))
			}
		}
	}
	return x, nil
}

func (x *index) Find(rows []uint32, text *lex.Text, values []lex.Span) {
	x.Table.Find(rows, text, values)
	for i, value := range values {
		if rows[i] == NoRow && hasPoint(text.Bytes(value)) {
			x.Table.Find(rows[i:][:1], text, []lex.Span{{Start: value.Start, End: value.End - uint32(len(point))}})
		}
	}
}

const point = ".0"

// hasPoint reports whether text is such as 7.0, which is how data frames save a column of whole numbers that has a gap.
func hasPoint(text []byte) bool {
	whole, found := bytes.CutSuffix(text, []byte(point))
	return found && len(whole) > 0 && len(bytes.TrimLeft(whole, "0123456789")) == 0
}
