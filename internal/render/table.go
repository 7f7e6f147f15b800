package render

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"tally/internal/measure"
	"tally/internal/query"
	"tally/internal/rank"
)

// keyGrid returns a grid with columns for a key, its count and its values.
func keyGrid(t *query.Totals) *grid {
	g := &grid{}
	for _, field := range t.Plan.Key {
		g.columns = append(g.columns, column{heading: field})
	}
	for _, name := range append([]string{"count"}, t.Columns...) {
		g.columns = append(g.columns, column{heading: name, isNumber: true})
	}
	return g
}

// addRow adds a row to a keyGrid, after some cells of the caller's. A column that turns out to hold text is aligned as text.
func (g *grid) addRow(t *query.Totals, row *rank.Row, before ...string) {
	cells := append(before, keyCells(t, row)...)
	for i, value := range valuesOf(t, row) {
		if value.IsText() {
			g.columns[len(cells)-len(t.Columns)+i].isNumber = false
		}
	}
	g.add(cells...)
}

func keyCells(t *query.Totals, row *rank.Row) []string {
	cells := append(fieldsOf(t, row), strconv.FormatInt(row.Count, 10))
	for i, value := range valuesOf(t, row) {
		cells = append(cells, valueCell(t, i, value))
	}
	return cells
}

func valueCell(t *query.Totals, column int, value measure.Value) string {
	text := value.String()
	if value.IsNull() || value.IsText() {
		return text
	}
	if size := math.Abs(value.Float()); size > 0 && (column >= len(t.Plan.Measures) || t.Plan.Measures[column].Kind == "mean") {
		// All the digits of a mean or a quotient would hide its size.
		text = value.Number().Round(4 + int32(max(0, -math.Log10(size)))).String()
	}
	if t.Previous != nil && column == t.By && value.Float() > 0 {
		text = "+" + text
	}
	if isApproximate(t, column) {
		text = "~" + text
	}
	return text
}

// tableLines draws an answer for people. Decorate, if not nil, may add columns before the bars.
func tableLines(s Style, t *query.Totals, decorate func(*grid)) []string {
	if t.Times != nil {
		return seriesLines(s, t)
	}
	g := keyGrid(t)
	hasShare := t.Shares != nil
	if hasShare {
		g.columns = append(g.columns, column{heading: "share", isNumber: true})
	}
	var longest float64
	for i, row := range t.Rows {
		g.addRow(t, row)
		if hasShare {
			g.rows[i] = append(g.rows[i], fmt.Sprintf("%.1f%%", 100*t.Shares[i]))
		}
		longest = max(longest, math.Abs(t.Quantity(row)))
	}
	if decorate != nil {
		decorate(g)
	}
	width := cmp.Or(s.Width, 80)
	barWidth := min(30, width/4)
	g.columns = append(g.columns, column{isDrawing: true})
	for i, row := range t.Rows {
		value, colour := t.Quantity(row), cyan
		if value < 0 {
			colour = red
		}
		g.rows[i] = append(g.rows[i], s.paint(colour, bar(math.Abs(value), longest, barWidth)))
	}
	return g.lines(s, s.Width)
}

func bar(value, longest float64, width int) string {
	if value == 0 || math.IsInf(longest, 0) {
		return ""
	}
	eighths := max(1, int(math.Round(value/longest*float64(8*width))))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// seriesLines draws each key's steps, and then a sparkline for each key.
func seriesLines(s Style, t *query.Totals) (lines []string) {
	steps, sparks := keyGrid(t), &grid{columns: []column{{heading: "key"}, {heading: "count", isNumber: true}, {isDrawing: true}}}
	steps.columns = slices.Insert(steps.columns, 0, column{heading: "time"})
	if len(t.Times) == 0 {
		return steps.lines(s, s.Width)
	}
	for rest := t.Rows; len(rest) > 0; {
		counts, name := make([]int64, len(t.Times)), "all keys"
		if len(t.Plan.Key) > 0 {
			name = strings.Join(fieldsOf(t, rest[0]), ", ")
		}
		var total int64
		for key, step := rest[0].Key, -1; len(rest) > 0 && bytes.Equal(rest[0].Key, key) && rest[0].Step > step; rest = rest[1:] {
			row := rest[0]
			step = row.Step
			steps.addRow(t, row, t.Times[step].Format(time.DateTime))
			counts[step] = row.Count
			total += row.Count
		}
		sparks.add(name, strconv.FormatInt(total, 10), s.paint(cyan, sparkline(counts, max(cmp.Or(s.Width, 80)-40, 20))))
	}
	return slices.Concat(steps.lines(s, s.Width), []string{""}, sparks.lines(s, s.Width))
}

// sparkline draws counts in at most width cells, each the mean of its steps.
func sparkline(counts []int64, width int) string {
	var cells []float64
	for together := range slices.Chunk(counts, (len(counts)+width-1)/width) {
		var sum int64
		for _, count := range together {
			sum += count
		}
		cells = append(cells, float64(sum)/float64(len(together)))
	}
	levels, highest := []rune("▁▂▃▄▅▆▇█"), max(slices.Max(cells), math.SmallestNonzeroFloat64)
	var line strings.Builder
	for _, cell := range cells {
		line.WriteRune(levels[int(math.Ceil(cell/highest*7))])
	}
	return line.String()
}
