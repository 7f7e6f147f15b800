package parquet

import (
	"math"
	"math/bits"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"tally/internal/format/rows"
	"tally/internal/parallel"
	"tally/internal/scan"
)

const (
	// maxFolded is the most rows that a rowFolder holds, and so the highest weight.
	maxFolded = 1 << rows.MaxExponent
	// maxAddend is so small that no sum of maxFolded overflows. noAddend stands for a null.
	maxAddend = 1 << 42
	noAddend  = math.MinInt64
	// noIndex stands for a null among a dictionary's indexes.
	noIndex = -1
)

// A rowFolder counts equal rows by their indexes in the columns' dictionaries, and writes each once with a weight.
// That spares all the work on text for all but a few rows. Columns that the job only adds up need no dictionary:
// one of the equal rows gets their sum, and the others a null.
//
// The other columns are its key columns. A row's code is a number with a digit for each of those: 0 for null, or else 1 more
// than the index. Each digit has its own base, the size of its dictionary plus 1. So the code is an index into an array of counts.
type rowFolder struct {
	cursors       []*cursor
	columns       []foldedColumn
	counts        []uint32 // by code; empty until the dictionaries are known
	held          int      // rows
	lastKeyColumn int      // or -1

	codes     [batchRows]uint32
	indexRoom [batchRows]int32
	valueRoom [batchRows]int64
}

// A foldedColumn is a key column, which has only a base, or a summed one, which has the rest.
type foldedColumn struct {
	isSummed bool
	base     uint32

	sums     []int64 // by code, or noAddend
	page     int     // the number of the cursor's page that addends holds
	addends  []int64 // that page's values
	widened  []int64 // memory for addends, unless the page has them as 64-bit values
	areSmall bool    // none is beyond maxAddend
}

func (f *rowFolder) start(cursors []*cursor, isSummed []bool) {
	f.cursors, f.counts, f.held = cursors, f.counts[:0], 0
	f.columns = scan.Resize(f.columns, len(cursors))
	f.lastKeyColumn = -1
	for i := range f.columns {
		f.columns[i].isSummed = isSummed[i]
		f.columns[i].page = 0
		if !isSummed[i] {
			f.lastKeyColumn = i
		}
	}
}

// accepts reports whether the pages at hand can be folded, and whether that pays with so many rows to go.
func (f *rowFolder) accepts(rowsLeft int64) bool {
	codes := int64(1)
	for i, c := range f.cursors {
		if column := &f.columns[i]; !column.isSummed {
			column.base = uint32(c.dictionary.count) + 1
			codes = min(codes*int64(column.base), math.MaxInt32)
			if !c.isIndexed {
				return false
			}
		}
	}
	if f.lastKeyColumn < 0 || len(f.counts) == 0 && codes > min(rowsLeft, maxFolded) {
		return false
	}
	for i, c := range f.cursors {
		if f.columns[i].isSummed && !f.columns[i].loadAddends(c) {
			return false
		}
	}
	if len(f.counts) == 0 {
		f.reset(int(codes))
	}
	return true
}

func (f *rowFolder) reset(codes int) {
	f.counts, f.held = scan.Resize(f.counts, codes), 0
	clear(f.counts)
	for i := range f.columns {
		if column := &f.columns[i]; column.isSummed {
			column.sums = scan.Resize(column.sums, codes)
			for code := range column.sums {
				column.sums[code] = noAddend
			}
		}
	}
}

// loadAddends reports whether the page's values can be added up.
func (s *foldedColumn) loadAddends(c *cursor) bool {
	if s.page == c.pages {
		return s.areSmall
	}
	s.page = c.pages
	if !c.isIndexed {
		s.addends = s.widen(&c.values)
		s.areSmall = areSmall(s.addends)
		return s.areSmall
	}
	known := slices.Clone(s.widen(&c.dictionary))
	s.widened = scan.Resize(s.widened, len(c.indexes))
	s.addends, s.areSmall = s.widened, areSmall(known)
	for i, index := range c.indexes {
		if uint(index) >= uint(len(known)) {
			s.areSmall = false // writing it as text tells why
			break
		}
		s.addends[i] = known[index]
	}
	return s.areSmall
}

// widen returns integers as 64-bit ones.
func (s *foldedColumn) widen(v *values) []int64 {
	switch {
	case v.count == 0:
		return nil
	case v.Kind() == encoding.Int64:
		return v.Int64()[:v.count]
	}
	s.widened = scan.Resize(s.widened, v.count)
	for i, number := range v.Int32()[:v.count] {
		s.widened[i] = int64(number)
	}
	return s.widened
}

// areSmall reports whether all addends are within maxAddend of zero. It has no branch, since it sees every value.
func areSmall(addends []int64) bool {
	var all uint64
	for _, addend := range addends {
		all |= uint64(addend + maxAddend)
	}
	return all < 2*maxAddend
}

// add takes the next n rows from pages that it accepts.
func (f *rowFolder) add(n int) error {
	codes := f.codes[:n]
	clear(codes)
	for i, c := range f.cursors {
		if f.columns[i].isSummed {
			continue
		}
		indexes := take(c, n, c.indexes, noIndex, f.indexRoom[:])
		var areValid bool
		if i == f.lastKeyColumn {
			areValid = appendAndCount(codes, indexes, f.columns[i].base, f.counts)
		} else {
			areValid = appendDigits(codes, indexes, f.columns[i].base)
		}
		if !areValid {
			return c.explain(errNotInDictionary)
		}
	}
	for i, c := range f.cursors {
		if column := &f.columns[i]; column.isSummed {
			addUp(column.sums, codes, take(c, n, column.addends, noAddend, f.valueRoom[:]))
		}
	}
	f.held += n
	return nil
}

// appendDigits gives each code one more digit, and reports whether all indexes are in their dictionary.
func appendDigits(codes []uint32, indexes []int32, base uint32) (areValid bool) {
	for i, index := range indexes[:len(codes)] {
		digit := uint32(index + 1)
		if digit >= base {
			return false
		}
		codes[i] = codes[i]*base + digit
	}
	return true
}

// appendAndCount is appendDigits for the last digit. It counts the codes in the same pass, which is most of a plain count's time.
func appendAndCount(codes []uint32, indexes []int32, base uint32, counts []uint32) (areValid bool) {
	for i, index := range indexes[:len(codes)] {
		digit := uint32(index + 1)
		if digit >= base {
			return false
		}
		code := codes[i]*base + digit
		codes[i] = code
		counts[code]++
	}
	return true
}

func addUp(sums []int64, codes []uint32, addends []int64) {
	for i, addend := range addends[:len(codes)] {
		switch sum := &sums[codes[i]]; {
		case *sum == noAddend:
			*sum = addend
		case addend != noAddend:
			*sum += addend
		}
	}
}

func (f *rowFolder) isFull() bool { return f.held > maxFolded-batchRows }

// flush writes the rows that it holds. Of each code, one row has the sums and the weight 1. The rest of its count is
// split into powers of two, with a row for each. Rows of one weight are written together, since a mapper counts those in one batch.
func (f *rowFolder) flush(part *parallel.Part) error {
	if f.held == 0 {
		return nil
	}
	for i, c := range f.cursors {
		if !f.columns[i].isSummed {
			if err := c.writeDictionary(); err != nil {
				return err
			}
		}
	}
	var used []uint32
	for code, count := range f.counts {
		if count > 0 {
			used = append(used, uint32(code))
		}
	}
	for _, code := range used {
		part.Text = f.appendRow(part.Text, code, true)
		f.counts[code]--
		if err := part.FlushIfFull(); err != nil {
			return err
		}
	}
	for bit := range bits.Len(uint(f.held)) {
		for _, code := range used {
			if f.counts[code]>>bit&1 == 0 {
				continue
			}
			part.Text = f.appendRow(rows.AppendWeight(part.Text, bit), code, false)
			if err := part.FlushIfFull(); err != nil {
				return err
			}
		}
	}
	f.reset(len(f.counts))
	return nil
}

func (f *rowFolder) appendRow(text []byte, code uint32, hasSums bool) []byte {
	unit := uint32(len(f.counts)) // divided by a column's base, it is what 1 in that column's digit stands for
	for i, c := range f.cursors {
		switch column := &f.columns[i]; {
		case !column.isSummed:
			unit /= column.base
			span := c.null
			if digit := code / unit % column.base; digit > 0 {
				span = c.dictionaryTexts.spans[digit-1]
			}
			text = append(text, c.dictionaryTexts.data[span.Start:span.End]...)
		case hasSums && column.sums[code] != noAddend:
			text = append(c.style.append(text, pq.Int64Value(column.sums[code])), rows.CellEnd)
		default:
			text = append(text, rows.CellEnd)
		}
	}
	return append(text, '\n')
}
