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
	// maxFolded is the most rows that a folder holds, and so the highest weight.
	maxFolded = 1 << rows.MaxExponent
	// maxAddend is so small that no sum of maxFolded overflows. noAddend stands for a null.
	maxAddend = 1 << 42
	noAddend  = math.MinInt64
	// noIndex stands for a null among a dictionary's indexes.
	noIndex = -1
)

// A folder counts equal rows by their indexes in the columns' dictionaries, and writes each once with a weight.
// That spares all the work on text for all but a few rows. Columns that the job only adds up need no dictionary:
// one of the equal rows gets their sum, and the others a null.
//
// A row's code has a digit for each column that is not summed: 0 for null, or else 1 more than the index.
type folder struct {
	cursors   []*cursor
	columns   []foldedColumn
	counts    []uint32 // by code; empty until the dictionaries are known
	held      int      // rows
	lastDigit int      // the last column that is not summed, or -1

	codes     [batchRows]uint32
	indexRoom [batchRows]int32
	valueRoom [batchRows]int64
}

type foldedColumn struct {
	isSummed bool
	base     uint32 // of its digit, if it is not summed

	sums    []int64 // by code, or noAddend
	page    int     // the cursor's, that has these addends
	addends []int64
	widened []int64 // their memory, unless the page has them as they are
	areTame bool    // none is beyond maxAddend
}

func (f *folder) start(cursors []*cursor, isSummed []bool) {
	f.cursors, f.counts, f.held = cursors, f.counts[:0], 0
	f.columns = scan.Resize(f.columns, len(cursors))
	f.lastDigit = -1
	for i := range f.columns {
		f.columns[i].isSummed = isSummed[i]
		f.columns[i].page = 0
		if !isSummed[i] {
			f.lastDigit = i
		}
	}
}

// accepts reports whether the pages at hand can be folded, and whether that pays with so many rows to go.
func (f *folder) accepts(rowsLeft int64) bool {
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
	if f.lastDigit < 0 || len(f.counts) == 0 && codes > min(rowsLeft, maxFolded) {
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

func (f *folder) reset(codes int) {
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
		return s.areTame
	}
	s.page = c.pages
	if !c.isIndexed {
		s.addends = s.widen(&c.values)
		s.areTame = areTame(s.addends)
		return s.areTame
	}
	known := slices.Clone(s.widen(&c.dictionary))
	s.widened = scan.Resize(s.widened, len(c.indexes))
	s.addends, s.areTame = s.widened, areTame(known)
	for i, index := range c.indexes {
		if uint(index) >= uint(len(known)) {
			s.areTame = false // writing it as text tells why
			break
		}
		s.addends[i] = known[index]
	}
	return s.areTame
}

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

func areTame(addends []int64) bool {
	var all uint64
	for _, addend := range addends {
		all |= uint64(addend + maxAddend)
	}
	return all < 2*maxAddend
}

// add takes the next n rows from pages that it accepts.
func (f *folder) add(n int) error {
	codes := f.codes[:n]
	clear(codes)
	for i, c := range f.cursors {
		if f.columns[i].isSummed {
			continue
		}
		indexes, base := take(c, n, c.indexes, noIndex, f.indexRoom[:]), f.columns[i].base
		if i == f.lastDigit && !appendAndCount(codes, indexes, base, f.counts) || i < f.lastDigit && !appendDigits(codes, indexes, base) {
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

func (f *folder) isFull() bool { return f.held > maxFolded-batchRows }

// flush writes the rows that it holds. Of the equal ones the first has the sums and the weight 1. The
// others are a row for each bit of their number, since rows of one weight are counted together.
func (f *folder) flush(part *parallel.Part) error {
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
	for bit := -1; bit < bits.Len(uint(f.held)); bit++ {
		for _, code := range used {
			if bit >= 0 && (f.counts[code]-1)>>bit&1 == 0 {
				continue
			}
			part.Text = f.appendRow(rows.AppendWeight(part.Text, max(bit, 0)), code, bit < 0)
			if err := part.FlushIfFull(); err != nil {
				return err
			}
		}
	}
	f.reset(len(f.counts))
	return nil
}

func (f *folder) appendRow(text []byte, code uint32, hasSums bool) []byte {
	unit := uint32(len(f.counts)) // of the digit before the next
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
