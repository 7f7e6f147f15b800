package segment

import (
	"bytes"

	"tally/internal/bitpack"
)

const (
	// pageItems is the most items in a page.
	pageItems = 1 << 14
	// textPageSize is the size past which a page of texts ends. Most then fit in 32 KiB, above which Go allocates in steps of 8 KiB.
	textPageSize = 31 << 10
)

// A Draft is the next part of each column of a segment, on its way to a Writer.
// Drafts of consecutive parts can be filled side by side.
type Draft struct {
	layout[columnDraft]
	hasStates bool

	entries int
	extent  Window // To-1 is the bucket whose entries are being added
}

// A columnDraft is finished pages, and the items that are in none yet. It uses one of the three lists of those.
type columnDraft struct {
	column
	data [][]byte // by page

	narrow []uint32
	wide   []int64
	texts  textEncoder
	least  []byte
}

// NewDraft returns an empty draft.
func NewDraft(schema Schema) *Draft {
	return &Draft{layout: newLayout[columnDraft](schema.Fields), hasStates: len(schema.Measures) > 0}
}

// AddValue appends to a field's dictionary a value that is above the one before.
func (d *Draft) AddValue(field int, value []byte) {
	c := &d.dictionaries[field]
	if c.texts.len == 0 {
		c.least = bytes.Clone(value)
	}
	c.addText(value)
}

// AddValues is AddValue for several, and quicker.
func (d *Draft) AddValues(field int, values [][]byte) {
	c := &d.dictionaries[field]
	for len(values) > 0 {
		d.AddValue(field, values[0])
		n := 1 + c.texts.addShort(values[1:])
		c.noteTexts(values[1:n]...)
		values = values[n:]
	}
}

// AddNumbers appends the key of a row, as the number of each field's value. A key of one field has none.
func (d *Draft) AddNumbers(numbers []uint32) {
	for field, number := range numbers {
		c := &d.numbers[field]
		c.narrow = append(c.narrow, number)
		if len(c.narrow) == pageItems {
			c.endPage()
		}
	}
}

// AddRow appends the totals of a row.
func (d *Draft) AddRow(count int64, state []byte) {
	d.counts.addWide(count)
	if d.hasStates {
		d.states.addText(state)
	}
}

// AddCounts is AddRow for rows without measures.
func (d *Draft) AddCounts(counts []int64) { addNumbers(&d.counts, &d.counts.wide, counts) }

// AddEntries appends one or more entries to a bucket, which is not before the last one. If there are measures, AddEntryState follows for each.
func (d *Draft) AddEntries(bucket int64, rows, counts []uint32) {
	d.ExtendBucket(bucket, len(rows))
	d.FillEntries(rows, counts)
}

// ExtendBucket is the first half of AddEntries. One call of FillEntries can then serve many buckets.
func (d *Draft) ExtendBucket(bucket int64, entries int) {
	if d.entries == 0 {
		d.extent.From = bucket
	} else if bucket >= d.extent.To {
		d.endBucket()
	}
	d.extent.To = bucket + 1
	d.entries += entries
}

// FillEntries appends the entries by which buckets were extended.
func (d *Draft) FillEntries(rows, counts []uint32) {
	d.entryRows.addNarrow(rows)
	d.entryCounts.addNarrow(counts)
}

// AddEntryState appends the state of an entry.
func (d *Draft) AddEntryState(state []byte) { d.entryStates.addText(state) }

func (d *Draft) endBucket() {
	d.buckets.addWide(d.extent.To - 1)
	d.ends.addWide(int64(d.entries))
}

// pagedSize returns the bytes in finished pages.
func (d *Draft) pagedSize() (size int64) {
	for _, c := range append(d.texts(), d.integers()...) {
		size += c.size
	}
	return size
}

// Finish puts what is left into pages. Only Writer.Write may follow, which calls it if need be.
func (d *Draft) Finish() {
	if d.entries > 0 {
		d.endBucket()
		d.entries = 0
	}
	for _, c := range append(d.texts(), d.integers()...) {
		c.endPage()
	}
}

func (c *columnDraft) addText(text []byte) {
	c.texts.add(text)
	c.noteTexts(text)
}

// noteTexts follows the encoding of some texts, and ends their page if it is full.
func (c *columnDraft) noteTexts(texts ...[]byte) {
	for _, text := range texts {
		c.longest = max(c.longest, len(text))
		c.total += len(text)
	}
	// A page is several times its first value, which keeps the directory small even when values are long.
	if c.texts.size() >= max(textPageSize, 16*len(c.least)) || c.texts.len == pageItems {
		c.endPage()
	}
}

func (c *columnDraft) addWide(n int64) {
	c.wide = append(c.wide, n)
	if len(c.wide) == pageItems {
		c.endPage()
	}
}

func (c *columnDraft) addNarrow(numbers []uint32) { addNumbers(c, &c.narrow, numbers) }

// addNumbers appends to one of a column's lists, and ends each page that fills.
func addNumbers[T bitpack.Integer](c *columnDraft, list *[]T, numbers []T) {
	for len(*list)+len(numbers) >= pageItems {
		room := pageItems - len(*list)
		*list = append(*list, numbers[:room]...)
		numbers = numbers[room:]
		c.endPage()
	}
	*list = append(*list, numbers...)
}

func (c *columnDraft) endPage() {
	var data []byte
	p := page{least: c.least}
	items := len(c.narrow) + len(c.wide) + c.texts.len
	switch {
	case items == 0:
		return
	case len(c.narrow) > 0:
		data, p.frame = bitpack.Append(nil, c.narrow)
	case len(c.wide) > 0:
		data, p.frame = bitpack.Append(nil, c.wide)
	default:
		data = c.texts.finish(make([]byte, 0, c.texts.size()))
	}
	p.size = len(data)
	c.add(p, items)
	c.data = append(c.data, data)
	c.narrow = c.narrow[:0]
	c.wide = c.wide[:0]
}
