package parquet

import (
	"errors"
	"fmt"
	"io"

	pq "github.com/parquet-go/parquet-go"

	"tally/internal/lex"
	"tally/internal/scan"
)

// A cursor reads one leaf in one row group. It turns a page at a time into
// text, or the dictionary once. An entry is a value, or a null at some level.
type cursor struct {
	leaf  *node
	style style
	pages pq.Pages
	page  pq.Page

	definitions, repetitions []byte // of the page's entries; empty where the leaf has none
	entry, entries           int
	isAtEnd                  bool

	data []byte
	// spans has one for each of the page's values, from the entry at hand on. The data starts with the null.
	spans []lex.Span
	null  lex.Span

	plain, dictionary texts
	lookedUp          []lex.Span
}

func (c *cursor) open(leaf *node, group pq.RowGroup, s style) {
	c.leaf, c.style = leaf, s
	c.null = lex.Span{End: uint32(len(s.null()))}
	c.pages = group.ColumnChunks()[leaf.Index()].Pages()
	c.entry, c.entries, c.isAtEnd = 0, 0, false
	c.dictionary.data = c.dictionary.data[:0]
}

func (c *cursor) close() {
	pq.Release(c.page)
	c.page = nil
	_ = c.pages.Close() // it was only read
}

// load makes sure that there is an entry at hand, unless the column has ended.
func (c *cursor) load() (err error) {
	for c.entry == c.entries && !c.isAtEnd {
		pq.Release(c.page)
		c.page, err = c.pages.ReadPage()
		if c.isAtEnd = errors.Is(err, io.EOF); c.isAtEnd {
			return nil
		}
		if err == nil {
			err = c.decodePage()
		}
		if err != nil {
			return fmt.Errorf("the column %s cannot be read: %w", lex.Quote(c.leaf.Name()), err)
		}
	}
	return nil
}

// need is load where the column has to go on.
func (c *cursor) need() error {
	if err := c.load(); err != nil || !c.isAtEnd {
		return err
	}
	return fmt.Errorf("the column %s is damaged: it has too few values", lex.Quote(c.leaf.Name()))
}

func (c *cursor) decodePage() error {
	c.definitions, c.repetitions = c.page.DefinitionLevels(), c.page.RepetitionLevels()
	c.entry, c.entries = 0, int(c.page.NumValues())
	dictionary := c.page.Dictionary()
	if dictionary == nil {
		err := c.plain.write(c.page, c.style)
		c.data, c.spans = c.plain.data, c.plain.spans
		return err
	}
	if len(c.dictionary.data) == 0 {
		if err := c.dictionary.write(dictionary.Page(), c.style); err != nil {
			return err
		}
	}
	values := c.page.Data()
	indexes := values.Int32()
	c.lookedUp = scan.Resize(c.lookedUp, len(indexes))
	for i, index := range indexes {
		if uint(index) >= uint(len(c.dictionary.spans)) {
			return errors.New("a value is not in its dictionary")
		}
		c.lookedUp[i] = c.dictionary.spans[index]
	}
	c.data, c.spans = c.dictionary.data, c.lookedUp
	return nil
}

// take returns the spans of the next n entries of a flat leaf's page. It may use room.
func (c *cursor) take(n int, room []lex.Span) []lex.Span {
	first := c.entry
	c.entry += n
	if len(c.spans) == c.entries-first { // no null is left
		room, c.spans = c.spans[:n], c.spans[n:]
		return room
	}
	value := 0
	for i, level := range c.definitions[first:c.entry] {
		room[i] = c.null
		if level == c.leaf.definition {
			room[i] = c.spans[value]
			value++
		}
	}
	c.spans = c.spans[value:]
	return room[:n]
}

// definition returns how much of the leaf's path the entry at hand has.
func (c *cursor) definition() byte {
	if len(c.definitions) == 0 {
		return 0
	}
	return c.definitions[c.entry]
}

// next moves past the entry at hand, and returns its text.
func (c *cursor) next() []byte {
	span := c.null
	if c.definition() == c.leaf.definition {
		span, c.spans = c.spans[0], c.spans[1:]
	}
	c.entry++
	return c.data[span.Start:span.End]
}
