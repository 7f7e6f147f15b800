package totals

import (
	"bytes"
	"math"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/number"
)

// A tally holds each column's sum over some rows.
type tally struct {
	sums [summedColumns]float64
	rows int
}

// addsUpTo reports whether a summary, times a factor, has a column's sum over
// the rows that were added since an earlier tally. Each row's number may have been rounded.
func (t *tally) addsUpTo(s *summary, since *tally, factor float64) bool {
	rows := t.rows - since.rows
	// That it repeats the only row above it proves little.
	return (rows > 1 || since.rows > 0 || s.isPlain && (!s.hasText || !s.isBare)) && slices.ContainsFunc(s.amounts, func(a amount) bool {
		slack := min(a.lastDigit*float64(rows)/2, math.Abs(a.value)/1000)
		return a.value != 0 && math.Abs(t.sums[a.column]-since.sums[a.column]-factor*a.value) <= slack
	})
}

// hasMean reports whether a summary has a column's mean. Among a few small whole numbers, a record has that by chance.
func (t *tally) hasMean(s *summary) bool {
	return t.rows > 1 && slices.ContainsFunc(s.amounts, func(a amount) bool {
		return (!a.isSmall() || t.rows > 12) && math.Abs(t.sums[a.column]/float64(t.rows)-a.value) <= a.lastDigit/2+1e-9
	})
}

// An audit is what comes of adding up a table.
type audit struct {
	summaries   []*summary
	all         tally   // of the rows that are no sums
	groupStarts []tally // all, at the start and after each sum
	// A group may also start where the first column last changed, or under the last row that has no numbers, as a header has none.
	runStart, tableStart tally
	firstCell            []byte

	falseMeans   []*summary // a row for each label such as "Average" that was not the mean
	hasNumber    [summedColumns]bool
	least, most  [summedColumns]float64
	isPastSample bool
}

func (a *audit) count(test func(*summary) bool) (n int) {
	for _, row := range a.summaries {
		n += lex.One(test(row))
	}
	return n
}

func (a *audit) isFalseMean(row *summary) bool {
	return slices.ContainsFunc(a.falseMeans, func(other *summary) bool { return bytes.Equal(other.text, row.text) })
}

// hasStatistic reports whether a row has what its label says of a column. A median need only lie within its range.
func (a *audit) hasStatistic(row *summary) bool {
	if row.statistic == "" {
		return a.all.hasMean(row)
	}
	return a.all.rows > 1 && slices.ContainsFunc(row.amounts, func(n amount) bool {
		least, most := a.least[n.column], a.most[n.column]
		switch row.statistic {
		case "max", "maximum":
			return n.value == most
		case "min", "minimum":
			return n.value == least
		case "count":
			return n.value == float64(a.all.rows)
		}
		return least <= n.value && n.value <= most
	})
}

// check settles whether a row adds up. It reports whether the row is kept among the summaries.
func (a *audit) check(row *summary) bool {
	if row.isMean && (a.isFalseMean(row) || !a.hasStatistic(row)) {
		if !a.isFalseMean(row) && len(a.falseMeans) <= maxLabels {
			a.falseMeans = append(a.falseMeans, row)
		}
		return false
	}
	row.above = a.all.rows
	endsGroup := func(start *tally) bool {
		return row.isPlain && a.all.rows > start.rows+1 && a.all.addsUpTo(row, start, 1)
	}
	row.isSum = row.isMean || endsGroup(&a.runStart) || endsGroup(&a.tableStart) ||
		slices.ContainsFunc(a.groupStarts, func(start tally) bool { return a.all.addsUpTo(row, &start, 1) })
	row.isSum = row.isSum || a.includesStatistics(row)
	if row.isSum && !row.isMean {
		a.groupStarts = append(a.groupStarts, a.all)
	}
	a.summaries = append(a.summaries, row)
	return true
}

// includesStatistics reports whether a row adds up once the rows such as "Max" are taken for records, and then makes them so.
func (a *audit) includesStatistics(row *summary) bool {
	with := a.all
	statistics := slices.DeleteFunc(slices.Clone(a.summaries), func(other *summary) bool { return other.statistic == "" || !other.isSum })
	for _, other := range statistics {
		for _, n := range other.amounts {
			with.sums[n.column] += n.value
		}
		with.rows++
	}
	if len(statistics) == 0 || !slices.ContainsFunc(a.groupStarts, func(start tally) bool { return with.addsUpTo(row, &start, 1) }) {
		return false
	}
	a.all = with
	a.summaries = slices.DeleteFunc(a.summaries, func(other *summary) bool { return slices.Contains(statistics, other) })
	return true
}

func (a *audit) addRecord(b *parse.Batch, row int, notation number.Notation) {
	if first := b.Bytes(b.Columns[0][row]); len(first) > 0 && !bytes.Equal(first, a.firstCell) {
		a.firstCell = append(a.firstCell[:0], first...)
		a.runStart = a.all
	}
	hasNumber := false
	for column, cells := range b.Columns {
		cell := b.Bytes(cells[row])
		if !slices.ContainsFunc(cell, lex.IsDigit) { // it is slow to say why a cell is no number
			continue
		}
		if n, present, _ := notation.Read(cell); present {
			value := n.Over(1)
			a.all.sums[column] += value
			if !a.hasNumber[column] {
				a.hasNumber[column], a.least[column], a.most[column] = true, value, value
			}
			a.least[column], a.most[column] = min(a.least[column], value), max(a.most[column], value)
			hasNumber = true
		}
	}
	a.all.rows++
	if !hasNumber {
		a.tableStart = a.all
	}
}

// isCategory reports whether "Total" is one of a column's values, as in statistics that
// have one for each year or place. A grand total would show such rows to be a sheet's subtotals.
func (a *audit) isCategory() bool {
	return a.count(func(row *summary) bool { return row.isQualified && row.isBare }) > 1 &&
		a.count(func(row *summary) bool { return row.isSum && !row.isQualified }) == 0
}

// dropCoincidences makes records again of the rows that add up, but that the rest of the table speaks against.
func (a *audit) dropCoincidences() {
	votes, sums := map[string]int{}, 0 // by label: how many more of its rows add up than do not
	for _, row := range a.summaries {
		votes[string(row.text)] += 2*lex.One(row.isSum) - 1
		sums += lex.One(row.isSum)
	}
	hasOthers := slices.ContainsFunc(a.summaries, func(row *summary) bool { return row.isSum && row.statistic == "" })
	var records []*summary
	for _, row := range a.summaries {
		recordsBelow := a.all.rows - row.above - a.count(func(other *summary) bool { return !other.isSum && other.above >= row.above })
		areSmall := !slices.ContainsFunc(row.amounts, func(a amount) bool { return !a.isSmall() })
		isWeak := areSmall && sums == 1 && (!row.isPlain || row.hasText || votes[string(row.text)] == 0)
		isName := votes[string(row.text)] < 0 && !row.isQualified
		if recordsBelow > 0 && (isName || isWeak || row.isMean) || row.statistic != "" && !hasOthers {
			records = append(records, row)
		}
	}
	for _, row := range records {
		row.isSum = false
	}
}

// unknownFloor is that of a column with negative numbers, whose total may be of any size.
const unknownFloor = -1

// floors returns the least that the total of each of some columns can be, or nil if none has numbers.
func (a *audit) floors(width int) []float64 {
	floors := slices.Clone(a.all.sums[:width])
	if len(a.summaries) > 0 && !a.summaries[0].isSum { // it may be the sum of all that follows
		for _, amount := range a.summaries[0].amounts {
			floors[amount.column] -= amount.value
		}
	}
	for column := range floors {
		if a.least[column] < 0 || math.IsInf(floors[column], 0) {
			floors[column] = unknownFloor
		}
	}
	if !slices.ContainsFunc(floors, func(floor float64) bool { return floor != 0 }) {
		return nil
	}
	return floors
}
