package chunk

import (
	"bytes"

	"tally/internal/format/parse"
)

// A stride covers the whole records [start, end) within a block. Finding the format's context takes a
// pass over every line. A worker makes that pass before its turn to cut, so that others do not wait for it.
type stride struct {
	parse.Stride
	cutter     *parse.Cutter
	start, end int64
}

func strideOf(b *Block, cutter *parse.Cutter) stride {
	first := bytes.IndexByte(b.data, cutter.Newline()) + 1
	start := b.from + int64(first)
	records := b.data[first:][:cutter.Cut(b.data[first:], start)]
	return stride{cutter.Stride(records), cutter, start, start + int64(len(records))}
}

// advance is Cutter.Advance for data at an offset, by way of a stride that lies within it.
func (b *Block) advance(cutter *parse.Cutter, before parse.Context, data []byte, offset int64) parse.Context {
	for _, s := range b.strides {
		if start, end := s.start-offset, s.end-offset; s.cutter == cutter && 0 <= start && start < end && end <= int64(len(data)) {
			return cutter.Advance(cutter.After(cutter.Advance(before, data[:start]), s.Stride), data[end:])
		}
	}
	return cutter.Advance(before, data)
}
