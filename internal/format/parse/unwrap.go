package parse

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"sync"

	"tally/internal/job"
)

// A wrapper is a format whose records each hold a line of another log, in the field "message".
// A wrapped chunk is parsed twice: by the wrapper, whose messages make a text, and then that text
// by the job's format. Offsets in a dialect, a chunk and a reject are always the source's own.

// WrapperPlan returns the plan by which the wrapper of a job's sources is read.
func WrapperPlan(plan *job.Plan) *job.Plan {
	return &job.Plan{Fields: []string{"message"}, TimeField: -1, Calendar: plan.Calendar}
}

// An unwrapper holds the text inside one chunk.
type unwrapper struct {
	parser *Parser
	text   []byte
	// For each message: its offset in text, its record's in the chunk, and that record's time.
	starts, origins []uint32
	times           []int64
	aside           Batch // the wrapper's own rejects and skipped lines
}

func newUnwrapper(wrapper *Layout) *unwrapper { return &unwrapper{parser: NewParser(wrapper)} }

// unwrap reads a chunk from an offset on.
func (u *unwrapper) unwrap(chunk Chunk, start int) []byte {
	u.text, u.starts, u.origins, u.times = u.text[:0], u.starts[:0], u.origins[:0], u.times[:0]
	u.aside = Batch{}
	newline := u.parser.Newline
	u.parser.parseFrom(chunk, start, func(b *Batch) {
		text, starts := u.text, u.starts
		for _, message := range b.Columns[0] {
			starts = append(starts, uint32(len(text)))
			text = append(append(text, b.Bytes(message)...), newline)
		}
		u.text = text
		u.starts = starts
		u.origins = append(u.origins, b.Starts...)
		u.times = append(u.times, b.Times...)
		u.aside.Skipped += b.Skipped
		u.aside.Rejects = append(u.aside.Rejects, b.Rejects...)
	})
	return u.text
}

// messageAt returns the number of the message that holds an offset of the text.
func (u *unwrapper) messageAt(offset uint32) int {
	after, _ := slices.BinarySearch(u.starts, offset+1)
	return after - 1
}

// originOf returns the offset in the chunk, which has some size, of the first message from an offset of the text on.
func (u *unwrapper) originOf(offset, size int) int {
	if i, _ := slices.BinarySearch(u.starts, uint32(offset)); i < len(u.origins) {
		return int(u.origins[i])
	}
	return size
}

// insideOf is the reverse of originOf.
func (u *unwrapper) insideOf(origin int64) int64 {
	if i, _ := slices.BinarySearch(u.origins, uint32(min(origin, 1<<31))); i < len(u.starts) {
		return int64(u.starts[i])
	}
	return int64(len(u.text))
}

// Origin returns the offset in the chunk of the record at an offset of Data.
func (b *Batch) Origin(offset uint32) uint32 {
	if b.inside == nil {
		return offset
	}
	return b.inside.origins[b.inside.messageAt(offset)]
}

// parseWrapped is Parse for a source that has a wrapper.
func (p *Parser) parseWrapped(chunk Chunk, start int, each func(*Batch)) {
	u := p.unwrapper
	inner := Chunk{Data: u.unwrap(chunk, start), Offset: chunk.Offset, Context: chunk.Context}
	if left := p.Preamble - chunk.Offset; left > 0 {
		inner.Offset = p.Preamble - u.insideOf(left)
	}
	p.parseFrom(inner, 0, func(b *Batch) {
		b.inside = u
		var reached uint32
		for i := range b.Rejects {
			b.Rejects[i].Offset = b.Origin(b.Rejects[i].Offset)
			reached = b.Rejects[i].Offset
		}
		if len(b.Starts) > 0 {
			reached = max(reached, b.Origin(b.Starts[len(b.Starts)-1]))
			p.dateByWrapper(b)
		}
		// Only the first rejects are listed, so the wrapper's take their turn among the others.
		for len(u.aside.Rejects) > 0 && u.aside.Rejects[0].Offset < reached {
			b.Rejects = append(b.Rejects, u.aside.Rejects[0])
			u.aside.Rejects = u.aside.Rejects[1:]
		}
		each(b)
	})
	p.passAside(&u.aside, each)
}

// dateByWrapper dates the rows that have no stamp of their own.
func (p *Parser) dateByWrapper(b *Batch) {
	for len(b.Times) < len(b.Starts) {
		b.Times = append(b.Times, Undated)
	}
	u := p.unwrapper
	message := u.messageAt(b.Starts[0])
	for row, start := range b.Starts {
		for message+1 < len(u.starts) && u.starts[message+1] <= start {
			message++
		}
		if at := b.Times[row]; at == Undated || at == BadTime && IsBlank(b.Bytes(b.Columns[p.Plan.TimeField][row]), 0) {
			b.Times[row] = u.times[message]
		}
	}
}

// A wrappedCutter is the part of a Cutter that has to look inside the wrapper.
type wrappedCutter struct {
	Tracker    // of the text inside
	outer      *Cutter
	unwrappers sync.Pool
}

func newWrappedCutter(wrapper *Layout, inner Tracker) *wrappedCutter {
	return &wrappedCutter{inner, NewCutter(wrapper), sync.Pool{New: func() any { return newUnwrapper(wrapper) }}}
}

func (c *wrappedCutter) Stride(lines []byte) Stride {
	u := c.unwrappers.Get().(*unwrapper) // the pool's own
	defer c.unwrappers.Put(u)
	return c.Tracker.Stride(u.unwrap(Chunk{Data: lines}, 0))
}

// cut returns the last boundary of both the wrapper's records and those inside.
func (c *wrappedCutter) cut(l *Layout, data []byte) int {
	data = data[:c.outer.Cut(data, 0)]
	if !l.Syntax.joinsLines() && l.Plan.Multiline == "" {
		return len(data)
	}
	u := c.unwrappers.Get().(*unwrapper) // the pool's own
	defer c.unwrappers.Put(u)
	text := u.unwrap(Chunk{Data: data}, 0)
	for {
		inner := l.cut(text)
		if inner == 0 && len(u.text) > 0 {
			return 0
		}
		origin := u.originOf(inner, len(data))
		if inner == len(u.text) || u.insideOf(int64(origin)) == int64(inner) && c.outer.Cut(data[:origin], 0) == origin {
			return origin
		}
		text = text[:inner-1]
	}
}

// An Inside is the sample of the text in a wrapper.
type Inside struct {
	Sample
	wrapper   Dialect
	unwrapper *unwrapper
	size      int // of the source's own sample, as far as it was unwrapped
}

// Unwrap returns what is inside a sample whose wrapper has been settled.
func (s *Sniffer) Unwrap(before Dialect) Inside {
	wrapper := &s.Layout
	in := Inside{Sample: s.Sample, wrapper: s.Dialect, unwrapper: newUnwrapper(wrapper), size: len(s.Data)}
	if !s.Sample.Whole {
		in.size = NewCutter(wrapper).Cut(s.Data, 0)
	}
	in.Data = in.unwrapper.unwrap(Chunk{Data: s.Data[:in.size]}, 0)
	in.End = nil
	in.Before = before
	in.Newline = s.Newline
	if reopen := s.Sample.Reopen; reopen != nil {
		in.Reopen = func() (io.ReadCloser, error) {
			source, err := reopen()
			return &unwrapping{Closer: source, chunks: chunksOf(source, NewCutter(wrapper), 0), unwrapper: newUnwrapper(wrapper)}, err
		}
	}
	return in
}

// Wrap turns the layout of the text inside into the source's dialect.
func (in *Inside) Wrap(l *Layout) Dialect {
	d, wrapper := l.Dialect, in.wrapper
	for _, offset := range []*int64{&d.Body, &d.Preamble} {
		if *offset > 0 {
			*offset = int64(in.unwrapper.originOf(int(*offset), in.size))
		}
	}
	d.Eras = nil // their offsets are those of the text inside
	d.Wrapper = &wrapper
	return d
}

// unwrapping reads the text inside a whole source.
type unwrapping struct {
	io.Closer
	chunks    *bufio.Scanner
	unwrapper *unwrapper
	unread    bytes.Reader
}

func (r *unwrapping) Read(p []byte) (int, error) {
	for r.unread.Len() == 0 && r.chunks.Scan() {
		r.unread.Reset(r.unwrapper.unwrap(Chunk{Data: r.chunks.Bytes()}, 0))
	}
	if err := r.chunks.Err(); err != nil {
		return 0, err
	}
	return r.unread.Read(p)
}
