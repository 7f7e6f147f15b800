package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"tally/internal/job"
	"tally/internal/scan"
	"tally/internal/stamp"
)

// A Chunk is whole records of one source.
type Chunk struct {
	Data    []byte
	Offset  int64 // of Data in the source
	Context Context
}

// A reader is the part of parsing that differs between formats.
type reader interface {
	// read turns each line into a row, a skipped record or a reject. The batch
	// has no Starts yet, and columns with room for a row per line.
	read(b *Batch, lines []Span)
}

// A chunkReader is a reader that looks at a whole chunk first.
type chunkReader interface {
	// begin may clear those of the finder's line breaks that end no record.
	begin(chunk Chunk, s *lineFinder)
}

// A Parser reads chunks of one dialect. It is for one goroutine, and reuses its buffers.
type Parser struct {
	layout *layout
	reader reader
	finder lineFinder
	stamps *stamp.Reader // nil unless the parser dates rows by the plan's TimeField

	batch   Batch
	columns [][]Span // the batch's own columns, whatever a caller puts in their place
	digits  []byte   // scratch for Number
}

// NewParser returns a parser for sources of that dialect.
func NewParser(plan *job.Plan, dialect Dialect) (*Parser, error) {
	l, err := newLayout(formatNamed(dialect.Format), plan, dialect)
	if err != nil {
		return nil, err
	}
	return newParser(l), nil
}

func newParser(l *layout) *Parser {
	p := &Parser{layout: l, reader: l.format.newReader(l), finder: newLineFinder(l), columns: make([][]Span, len(l.plan.Fields))}
	if l.plan.TimeField >= 0 && !l.usesOwnStamps() {
		p.stamps = l.newStampReader()
	}
	return p
}

// usesOwnStamps reports whether rows are dated by the stamps that the format knows of.
func (l *layout) usesOwnStamps() bool {
	field := l.plan.TimeField
	return l.format.ownStamps && (field < 0 || l.Style != "" && l.picks[field] == chatTime)
}

func (l *layout) newStampReader() *stamp.Reader {
	return stamp.NewReader(l.plan.Calendar.Zone, l.Order, l.plan.TimeFormat)
}

// Parse passes the chunk's records to each, a batch at a time. Each may append
// to the batch's Extra and overwrite its columns.
func (p *Parser) Parse(chunk Chunk, each func(*Batch)) {
	start, _ := p.layout.bodyStart(chunk.Data, chunk.Offset)
	p.finder.reset(chunk.Data, start)
	if r, ok := p.reader.(chunkReader); ok {
		r.begin(chunk, &p.finder)
	}
	b := &p.batch
	for lines := p.finder.next(); len(lines) > 0; lines = p.finder.next() {
		*b = Batch{
			Text:    Text{chunk.Data, b.Extra[:0]},
			Starts:  slices.Grow(b.Starts[:0], len(lines)),
			Columns: b.Columns[:0], Times: b.Times[:0], Arrays: b.Arrays[:0], Rejects: b.Rejects[:0],
		}
		for i, column := range p.columns {
			p.columns[i] = scan.Resize(column, len(lines))
		}
		b.Columns = append(b.Columns, p.columns...)
		p.reader.read(b, lines)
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
	b.Times = scan.Resize(b.Times, len(b.Starts))
	for i, field := range b.Columns[p.layout.plan.TimeField] {
		unix, err := p.stamps.Read(b.Bytes(field))
		if err != nil {
			unix = BadTime
		}
		b.Times[i] = unix
	}
}

// TimeError says why a field came out as BadTime.
func (p *Parser) TimeError(field []byte) error {
	_, err := p.layout.newStampReader().Read(field)
	switch format := p.layout.plan.TimeFormat; {
	case len(bytes.TrimSpace(field)) == 0:
		return errors.New("the time is empty")
	case errors.Is(err, stamp.ErrRange) && p.layout.Order != "":
		return fmt.Errorf("%s %w, in a file whose dates are %s", quote(field), err, describeOrder(p.layout.Order))
	case err == nil || errors.Is(err, stamp.ErrRange):
		return fmt.Errorf("%s %w", quote(field), stamp.ErrRange)
	case format != "":
		return fmt.Errorf("%s does not match --time-format %s", quote(field), quote(format))
	}
	return fmt.Errorf("%s %w: set --time-format", quote(field), err)
}
