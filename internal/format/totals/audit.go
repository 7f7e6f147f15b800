package totals

import (
	"bytes"
	"math"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/number"
)

// An audit is what comes of adding up a table.
type audit struct {
	summaries   []*summary
	all         statistics // of the rows that are no sums
	groupStarts []tally    // all, at the start and after each sum
	// lastGroup is of the rows with numbers since the last sum. It stays until the next record, for the means under that sum.
	lastGroup    statistics
	isGroupEnded bool
	// A group may also start where the first column last changed, or under the last row that has no numbers, as a header has none.
	runStart, tableStart tally
	firstCell            []byte

	falseMeans   []*summary // a row for each label such as "Average" that was not the mean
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

// check settles whether a row adds up. It reports whether the row is kept among the summaries.
func (a *audit) check(row *summary) bool {
	if row.isMean && (a.isFalseMean(row) || !a.all.bearOut(row) && !a.lastGroup.bearOut(row)) {
		if !a.isFalseMean(row) && len(a.falseMeans) <= maxLabels {
			a.falseMeans = append(a.falseMeans, row)
		}
		return false
	}
	endsGroup := func(start *tally) bool {
		return row.isPlain && a.all.rows > start.rows+1 && a.all.addsUpTo(row, start, 1)
	}
	row.isSum = row.isMean || endsGroup(&a.runStart) || endsGroup(&a.tableStart) ||
		slices.ContainsFunc(a.groupStarts, func(start tally) bool { return a.all.addsUpTo(row, &start, 1) })
	row.isSum = row.isSum || a.includesStatistics(row)
	row.above = a.all.rows
	if row.isTotal() {
		a.groupStarts = append(a.groupStarts, a.all.tally)
		a.isGroupEnded = true
	}
	a.summaries = append(a.summaries, row)
	return true
}

// includesStatistics reports whether a row adds up once the last rows such as "Max" or "Media" are taken for records, and then makes them so.
func (a *audit) includesStatistics(row *summary) bool {
	with := a.all.tally
	var included []*summary
	for _, other := range slices.Backward(a.summaries) {
		if other.isTotal() {
			break
		}
		if !other.isMean {
			continue
		}
		for _, n := range other.amounts {
			with.sums[n.column] += n.value
		}
		with.rows++
		included = append(included, other)
		if slices.ContainsFunc(a.groupStarts, func(start tally) bool { return with.addsUpTo(row, &start, 1) }) {
			a.all.tally = with
			a.summaries = slices.DeleteFunc(a.summaries, func(other *summary) bool { return slices.Contains(included, other) })
			return true
		}
	}
	return false
}

func (a *audit) addRecord(b *parse.Batch, row int, notation number.Notation) {
	if first := b.Bytes(b.Columns[0][row]); len(first) > 0 && !bytes.Equal(first, a.firstCell) {
		a.firstCell = append(a.firstCell[:0], first...)
		a.runStart = a.all.tally
	}
	if a.isGroupEnded {
		a.lastGroup = statistics{}
		a.isGroupEnded = false
	}
	hasNumber := false
	for column, cells := range b.Columns {
		cell := b.Bytes(cells[row])
		if !slices.ContainsFunc(cell, lex.IsDigit) { // it is slow to say why a cell is no number
			continue
		}
		if n, present, _ := notation.Read(cell); present {
			value := n.Over(1)
			a.all.add(column, value)
			a.lastGroup.add(column, value)
			hasNumber = true
		}
	}
	a.all.rows++
	if hasNumber {
		a.lastGroup.rows++
	} else {
		a.tableStart = a.all.tally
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
		isLoneMean := row.isMean && !slices.ContainsFunc(a.summaries, func(other *summary) bool { return other.isTotal() && other.above == row.above })
		if recordsBelow > 0 && (isName || isWeak || isLoneMean) || row.statistic != "" && !hasOthers {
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
		if a.all.least[column] < 0 || math.IsInf(floors[column], 0) {
			floors[column] = unknownFloor
		}
	}
	if !slices.ContainsFunc(floors, func(floor float64) bool { return floor != 0 }) {
		return nil
	}
	return floors
}
