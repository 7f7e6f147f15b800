package segment

// OwnField stands, among the fields of a Projection, for one whose values are added to its draft.
const OwnField = -1

// A Projection builds a segment in memory whose key has some of the fields of another segment. The two share
// those fields' dictionaries, so no text is copied. Rows are added to the Draft, and there is no timeline.
//
// With one field there must be a row for each value, so a row whose count is 0 stands for no key.
type Projection struct {
	*Draft
	source *Segment
	fields []int
}

// Project starts a projection onto some fields, in their order.
func (s *Segment) Project(fields []int, schema Schema) *Projection {
	return &Projection{NewDraft(schema), s, fields}
}

// Segment ends the projection, and returns the bytes that it holds. It can be read while its source can.
func (p *Projection) Segment() (projected *Segment, size int) {
	var blocks [][]byte
	first := p.source.lastIndex + 1
	w := NewWriter(Schema{Fields: len(p.fields)}, func(block []byte) error {
		blocks = append(blocks, block)
		size += cap(block)
		return nil
	})
	w.blocks = first
	_ = w.Write(p.Draft) // nothing above can fail
	w.endShared()

	s := &w.segment
	for i, field := range p.fields {
		if field != OwnField {
			s.dictionaries[i] = p.source.dictionaries[field]
		}
	}
	read := p.source.read
	s.lastIndex, s.last, s.hasGaps = p.source.lastIndex, p.source.last, len(p.fields) == 1
	s.read = func(i int, buffer *[]byte) ([]byte, error) {
		if i >= first {
			return blocks[i-first], nil
		}
		return read(i, buffer)
	}
	return s, size
}

// dropGaps leaves out the rows of a projection that stand for no key.
func (c *cursor) dropGaps(b *batch) {
	n := 0
	for i, count := range b.counts {
		c.rows[n], b.counts[n] = c.rows[i], count
		n += int(uint64(-count) >> 63)
	}
	c.rows, b.counts = c.rows[:n], b.counts[:n]
}
