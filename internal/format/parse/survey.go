package parse

import (
	"io"
	"slices"
	"sync"
)

// mostSurveyedRows is how many rows a survey reads for a question that may have no answer.
const mostSurveyedRows = 200_000

// withoutDates returns a layout under which the parser leaves stamps as text.
func (l Layout) withoutDates() *Layout {
	plan := *l.Plan
	plan.TimeField = -1
	l.Plan = &plan
	l.isUndated = true
	return &l
}

// lineBufferPool serves the surveys, most of which read too little to be worth allocating for.
var lineBufferPool = sync.Pool{New: func() any { return new(lineBuffers) }}

// Survey parses the source under a layout, and calls visit with each batch until that returns true. If the sample
// ends first, it calls matters, and reads the rest of the source only if that returns true.
func (s *Sniffer) Survey(l Layout, visit func(*Batch) (settled bool), matters func() bool) {
	undated := l.withoutDates()
	parser, cutter := NewParser(undated), NewCutter(undated)
	room := lineBufferPool.Get().(*lineBuffers) // the pool's own
	parser.finder.lineBuffers = *room
	defer func() {
		*room = parser.finder.lineBuffers
		lineBufferPool.Put(room)
	}()
	var offset int64
	var context Context
	var settled bool
	feed := func(data []byte, whole bool) {
		if !whole {
			data = data[:cutter.Cut(data, offset)]
		}
		parser.Parse(Chunk{Data: data, Offset: offset, Context: context}, func(b *Batch) { settled = settled || visit(b) })
		context = cutter.Advance(context, data)
		offset += int64(len(data))
	}

	sample := s.Sample.Data
	for end, size := 0, 2<<10; end < len(sample) && !settled; size *= 4 {
		end = min(size, len(sample))
		feed(sample[offset:end], s.Sample.Whole && end == len(sample))
	}
	if settled || s.Sample.Whole || s.Sample.Reopen == nil || !matters() {
		return
	}
	s.Reopen(func(source io.Reader) error {
		if _, err := io.CopyN(io.Discard, source, offset); err != nil {
			return err
		}
		chunks := chunksOf(source, cutter, offset)
		for !settled && chunks.Scan() {
			feed(chunks.Bytes(), true)
		}
		return chunks.Err()
	})
}

// ParseAll is Parse for all of a source. Each is also told the offset of the batch's Data.
func (p *Parser) ParseAll(source io.Reader, each func(b *Batch, offset int64)) error {
	cutter, chunk := p.NewCutter(), Chunk{}
	chunks := chunksOf(source, cutter, 0)
	for chunks.Scan() {
		chunk.Data = chunks.Bytes()
		p.Parse(chunk, func(b *Batch) { each(b, chunk.Offset) })
		chunk.Context = cutter.Advance(chunk.Context, chunk.Data)
		chunk.Offset += int64(len(chunk.Data))
	}
	return chunks.Err()
}

// Finds reports whether any of the source's rows has a value in one of the plan's fields.
func (s *Sniffer) Finds(field int) (found bool) {
	s.Survey(s.Layout, func(b *Batch) bool {
		found = slices.ContainsFunc(b.Columns[field], func(value Span) bool { return value.End > value.Start })
		return found
	}, func() bool { return true })
	return found
}
