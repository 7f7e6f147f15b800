package parquet

import (
	"errors"
	"fmt"
	"io"

	pq "github.com/parquet-go/parquet-go"

	"tally/internal/lex"
	"tally/internal/scan"
)

// A cursor is a place among the entries of one leaf in one row group.
// It turns a page at a time into text when that is asked for, and the dictionary once.
type cursor struct {
	pageReader
	style style

	entry, value int // the next ones in the page. Nulls are entries, and no values
	isAtEnd      bool

	// If hasTexts, spans has the place in data of each of the page's values as text, and null that of a null.
	hasTexts bool
	data     []byte
	spans    []lex.Span
	null     lex.Span

	pageTexts, dictionaryTexts texts
	lookedUp                   []lex.Span // memory for the spans of a page of indexes
}

var errNotInDictionary = errors.New("a value is not in its dictionary")

func (f *File) openCursor(c *cursor, leaf *node, group int, s style) {
	c.open(f.raw, leaf, &f.Metadata().RowGroups[group].Columns[leaf.Index()].MetaData)
	c.style = s
	c.null = lex.Span{End: uint32(len(s.null()))}
	c.entry, c.isAtEnd = 0, false
	c.dictionaryTexts.data = c.dictionaryTexts.data[:0]
}

func (c *cursor) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the column %s cannot be read: %w", lex.Quote(c.leaf.Name()), err)
}

// load makes sure that there is an entry at hand, unless the column has ended.
func (c *cursor) load() error {
	for c.entry == c.entries && !c.isAtEnd {
		err := c.pageReader.next()
		if err == io.EOF { //nolint:errorlint // one that is wrapped is damage
			c.isAtEnd = true
			return nil
		}
		if err != nil {
			return c.explain(err)
		}
		c.entry, c.value, c.hasTexts = 0, 0, false
	}
	return nil
}

// need is load where the column has to go on.
func (c *cursor) need() error {
	if err := c.load(); err != nil || !c.isAtEnd {
		return err
	}
	return c.explain(errors.New("it has too few values"))
}

// writeTexts makes sure that the page at hand has its data and spans.
func (c *cursor) writeTexts() error {
	if c.hasTexts {
		return nil
	}
	c.hasTexts = true
	if !c.isIndexed {
		err := c.pageTexts.write(&c.values, c.leaf, c.style)
		c.data, c.spans = c.pageTexts.data, c.pageTexts.spans
		return c.explain(err)
	}
	if err := c.writeDictionary(); err != nil {
		return err
	}
	known := c.dictionaryTexts.spans
	c.lookedUp = scan.Resize(c.lookedUp, len(c.indexes))
	for i, index := range c.indexes {
		if uint(index) >= uint(len(known)) {
			return c.explain(errNotInDictionary)
		}
		c.lookedUp[i] = known[index]
	}
	c.data, c.spans = c.dictionaryTexts.data, c.lookedUp
	return nil
}

func (c *cursor) writeDictionary() error {
	if len(c.dictionaryTexts.data) > 0 {
		return nil
	}
	return c.explain(c.dictionaryTexts.write(&c.dictionary, c.leaf, c.style))
}

// take moves past the next n entries of a flat leaf's page, given something for each of the page's values.
// It returns that for each entry, with null for those that have none. It may use room.
func take[T any](c *cursor, n int, ofValues []T, null T, room []T) []T {
	first, rest := c.entry, ofValues[c.value:]
	c.entry += n
	if len(rest) == c.entries-first { // no null is left
		c.value += n
		return rest[:n]
	}
	for i, level := range c.definitions[first:c.entry] {
		room[i] = null
		if level == c.leaf.definition {
			room[i] = ofValues[c.value]
			c.value++
		}
	}
	return room[:n]
}

// definition returns how much of the leaf's path the entry at hand has.
func (c *cursor) definition() byte {
	if len(c.definitions) == 0 {
		return 0
	}
	return c.definitions[c.entry]
}

// firstBytes returns the page's first value as it is stored, or nothing if it is damaged.
func (c *cursor) firstBytes() []byte {
	from, index := &c.values, 0
	if c.isIndexed {
		from, index = &c.dictionary, int(c.indexes[0])
	}
	if index < 0 || index >= from.count {
		return nil
	}
	upTo := make([]pq.Value, index+1)
	_, _ = from.each(c.leaf).ReadValues(upTo) // which ends only after them
	return upTo[index].Bytes()
}

// next moves past the entry at hand, and returns its text.
func (c *cursor) next() []byte {
	span := c.null
	if c.definition() == c.leaf.definition {
		span = c.spans[c.value]
		c.value++
	}
	c.entry++
	return c.data[span.Start:span.End]
}
