package render

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"tally/internal/regex"
)

// A grid is cells under headings.
type grid struct {
	columns []column
	rows    [][]string
}

type column struct {
	heading  string
	isNumber bool
	// isDrawing marks a bar or an arrow, which needs no escaping and may hold colours.
	isDrawing bool
	width     int
}

// newGrid takes the headings of its columns. One of numbers starts with #.
func newGrid(headings ...string) *grid {
	g := &grid{}
	for _, heading := range headings {
		name, isNumber := strings.CutPrefix(heading, "#")
		g.columns = append(g.columns, column{heading: name, isNumber: isNumber})
	}
	return g
}

func (g *grid) add(cells ...string) { g.rows = append(g.rows, cells) }

var ansi = regex.Lazy("\x1b\\[[0-9]*m")

func (c column) measure(cell string) int {
	if c.isDrawing {
		cell = ansi().ReplaceAllString(cell, "")
	}
	return runewidth.StringWidth(cell)
}

// lines aligns the grid for people. The first line holds the headings. If
// limit is not 0, the widest columns of text are cut to keep lines within it.
func (g *grid) lines(s Style, limit int) []string {
	table := [][]string{nil}
	for _, c := range g.columns {
		table[0] = append(table[0], Safe(c.heading))
	}
	for _, row := range g.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cell
			if g.columns[i].isNumber {
				cells[i] = grouped(cell)
			} else if !g.columns[i].isDrawing {
				cells[i] = Safe(cell)
			}
		}
		table = append(table, cells)
	}
	g.fit(table, limit)
	lines := make([]string, len(table))
	for n, cells := range table {
		for i, c := range g.columns {
			if !c.isDrawing {
				cells[i] = runewidth.Truncate(cells[i], c.width, "…")
			}
			if padding := strings.Repeat(" ", c.width-c.measure(cells[i])); c.isNumber {
				cells[i] = padding + cells[i]
			} else {
				cells[i] += padding
			}
		}
		lines[n] = strings.TrimRight(strings.Join(cells, "  "), " ")
	}
	lines[0] = s.paint(bold, lines[0])
	return lines
}

// fit widens each column to its cells, and then narrows text to the limit.
func (g *grid) fit(table [][]string, limit int) {
	const narrowest = 12
	total := -2
	for i := range g.columns {
		c := &g.columns[i]
		for _, cells := range table {
			c.width = max(c.width, c.measure(cells[i]))
		}
		total += c.width + 2
	}
	for ; limit > 0 && total > limit; total-- {
		var widest *column
		for i := range g.columns {
			if c := &g.columns[i]; !c.isNumber && !c.isDrawing && c.width > narrowest && (widest == nil || c.width > widest.width) {
				widest = c
			}
		}
		if widest == nil {
			return
		}
		widest.width--
	}
}

// write writes the grid in the style, or for JSON the document in its place.
func write[Document any](w io.Writer, s Style, g *grid, document Document) error {
	var out []byte
	switch s.Format {
	case JSON:
		encoded, err := json.Marshal(document)
		if err != nil {
			return err
		}
		out = append(s.forTerminal(encoded), '\n')
	case Table:
		out = []byte(strings.Join(g.lines(s, 0), "\n") + "\n")
	default:
		rows := g.rows
		if s.Format == CSV {
			rows = append([][]string{nil}, rows...)
			for _, c := range g.columns {
				rows[0] = append(rows[0], c.heading)
			}
		}
		for _, row := range rows {
			for _, cell := range row {
				out = append(s.appendText(out, []byte(cell)), s.separator())
			}
			out[len(out)-1] = '\n'
		}
	}
	_, err := w.Write(out)
	return err
}
