package parse

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"tally/internal/lex"
	"tally/internal/scan"
	"tally/internal/stamp"
)

// A Chunk is whole records of one source.
type Chunk struct {
	Data    []byte
	Offset  int64 // of Data in the source
	Context Context
	// IsLast says that the end of Data ends a record, even with no newline.
	IsLast bool
	// IsSteady says that a SparseTracker has found nothing in Data, which spares the reader its own search.
	IsSteady bool
}

// A Reader is the part of parsing that differs between formats.
type Reader interface {
	// Read turns each line into a row, a skipped record or a reject. The batch
	// has no Starts yet, and columns with room for a row per line.
	Read(b *Batch, lines []Span)
}

// A ChunkReader is a Reader that looks at a whole chunk first.
type ChunkReader interface {
	// Begin may clear those of the finder's line breaks that end no record.
	Begin(chunk Chunk, s *LineFinder)
}

// A Parser reads chunks of one dialect. It is for one goroutine, and reuses its buffers.
type Parser struct {
	*Layout
	reader    Reader
	finder    LineFinder
	stamps    *stamp.Reader // nil unless the parser dates the rows
	unwrapper *unwrapper    // nil unless the source has a wrapper

	batch   Batch
	columns [][]Span // the batch's own columns, whatever a caller puts in their place
}

// NewParser returns a parser for sources of that layout.
func NewParser(l *Layout) *Parser {
	p := &Parser{Layout: l, reader: l.Syntax.NewReader(l), finder: newLineFinder(l), columns: make([][]Span, len(l.Plan.Fields))}
	if l.hasStampColumn() && !l.isUndated {
		p.stamps = l.NewStampReader()
	}
	if l.Outer != nil {
		p.unwrapper = newUnwrapper(l.Outer)
	}
	return p
}

// NewCutter returns the cutter for the parser's sources.
func (p *Parser) NewCutter() *Cutter { return NewCutter(p.Layout) }

// hasStampColumn reports whether rows are dated by a column of text, which stampColumn returns.
func (l *Layout) hasStampColumn() bool {
	if l.UsesOwnStamps() {
		return l.Syntax.ListsStamps
	}
	return l.Plan.TimeField >= 0
}

func (l *Layout) stampColumn(b *Batch) []Span {
	if l.UsesOwnStamps() {
		return b.Stamps
	}
	return b.Columns[l.Plan.TimeField]
}

// UsesOwnStamps reports whether rows are dated by the stamps that the format knows of.
func (l *Layout) UsesOwnStamps() bool {
	field := l.Plan.TimeField
	return l.Syntax.OwnStamps && (field < 0 || lex.SameName(l.Plan.Fields[field], l.Syntax.StampField))
}

// NewStampReader returns a reader of the source's stamps.
func (l *Layout) NewStampReader() *stamp.Reader {
	r := stamp.NewReader(l.Plan.Calendar.Zone, l.Order, l.Plan.TimeFormat)
	r.DateUpTo(l.LastMonth)
	return r
}

// Parse passes the chunk's records to each, a batch at a time. Each may append
// to the batch's Extra and overwrite its columns.
func (p *Parser) Parse(chunk Chunk, each func(*Batch)) {
	start, _ := p.bodyStart(chunk.Data, chunk.Offset)
	if p.unwrapper != nil {
		p.parseWrapped(chunk, start, each)
	} else {
		p.parseFrom(chunk, start, each)
	}
}

// passAside passes on a batch that has no rows, unless it is empty.
func (p *Parser) passAside(aside *Batch, each func(*Batch)) {
	if aside.Skipped+len(aside.Rejects) > 0 {
		aside.Columns = make([][]Span, len(p.columns))
		each(aside)
	}
}

func (p *Parser) parseFrom(chunk Chunk, start int, each func(*Batch)) {
	chunk.Data = p.finder.reset(chunk.Data, start)
	p.passAside(&p.finder.aside, each)
	if r, ok := p.reader.(ChunkReader); ok {
		r.Begin(chunk, &p.finder)
	}
	b := &p.batch
	for lines := p.finder.next(); len(lines)+p.finder.skipped > 0; lines = p.finder.next() {
		*b = Batch{
			Text:    Text{Data: chunk.Data, Extra: b.Extra[:0]},
			Offset:  chunk.Offset,
			Starts:  slices.Grow(b.Starts[:0], len(lines)),
			Columns: b.Columns[:0], Times: b.Times[:0], Stamps: b.Stamps[:0], Arrays: b.Arrays[:0], Rejects: b.Rejects[:0],
			Skipped: p.finder.skipped,
		}
		for i, column := range p.columns {
			p.columns[i] = scan.Resize(column, len(lines))
		}
		b.Columns = append(b.Columns, p.columns...)
		if len(lines) > 0 {
			p.reader.Read(b, lines)
		}
		for i, column := range b.Columns {
			b.Columns[i] = column[:len(b.Starts)]
		}
		if p.stamps != nil {
			p.date(b)
		}
		if len(b.Starts)+b.Skipped+len(b.Rejects) > 0 {
			each(b)
		}
	}
}

func (p *Parser) date(b *Batch) {
	unreadable := int64(BadTime)
	if p.UsesOwnStamps() {
		unreadable = Undated
	}
	if len(p.Eras) > 0 {
		p.dateByEras(b, unreadable)
		return
	}
	b.Times = p.stamps.ReadAll(b.Times, &b.Text, p.stampColumn(b), unreadable)
}

// TimeError says why a field came out as BadTime.
func (p *Parser) TimeError(field []byte) error {
	_, err := p.NewStampReader().Read(field)
	switch format := p.Plan.TimeFormat; {
	case len(bytes.TrimSpace(field)) == 0:
		return errors.New("the time is empty")
	case err == nil && len(p.Eras) > 0 && p.Eras[0].LastMonth == 0:
		return fmt.Errorf("%s is among the stamps that %s", lex.Quote(field), yearInDoubt)
	case errors.Is(err, stamp.ErrRange) && p.Order != "":
		return fmt.Errorf("%s %w, in a file whose dates are %s", lex.Quote(field), err, describeOrder(p.Order))
	case err == nil || errors.Is(err, stamp.ErrRange):
		return fmt.Errorf("%s %w", lex.Quote(field), stamp.ErrRange)
	case errors.Is(err, stamp.ErrZone):
		return fmt.Errorf("%s %w: set it to the place, such as Europe/Berlin for CET or America/New_York for EST", lex.Quote(field), err)
	case errors.Is(err, stamp.ErrNoYear):
		return fmt.Errorf("%s %w, unlike the first stamps", lex.Quote(field), err)
	case format != "":
		return fmt.Errorf("%s does not match --time-format %s", lex.Quote(field), lex.Quote(format))
	}
	return fmt.Errorf("%s %w: set --time-format", lex.Quote(field), err)
}
