package chunk

import (
	"bytes"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// A stride covers the whole records [start, end) within a block. Finding the format's context takes a
// pass over every line. A worker makes that pass before its turn to cut, so that others do not wait for it.
type stride struct {
	parse.Stride
	cutter     *parse.Cutter
	start, end int64
	isSteady   bool // for a sparse tracker, which has no Stride here
}

func strideOf(b *Block, cutter *parse.Cutter) stride {
	first := bytes.IndexByte(b.data, cutter.Newline()) + 1
	start := b.from + int64(first)
	if sparse, isSparse := cutter.Tracker.(parse.SparseTracker); isSparse {
		lines := b.data[first:max(first, lex.AfterLast(b.data, cutter.Newline()))]
		return stride{cutter: cutter, start: start, end: start + int64(len(lines)), isSteady: sparse.IsSteady(lines)}
	}
	records := b.data[first:][:cutter.Cut(b.data[first:], start)]
	return stride{Stride: cutter.Stride(records), cutter: cutter, start: start, end: start + int64(len(records))}
}

// isSteady reports whether a sparse tracker finds nothing in data at an offset.
func (b *Block) isSteady(cutter *parse.Cutter, data []byte, offset int64) bool {
	sparse, isSparse := cutter.Tracker.(parse.SparseTracker)
	if !isSparse {
		return false
	}
	for _, s := range b.strides {
		if size := int64(len(data)); s.cutter == cutter && s.isSteady {
			start, end := min(max(s.start-offset, 0), size), min(max(s.end-offset, 0), size)
			return sparse.IsSteady(data[:start]) && sparse.IsSteady(data[end:])
		}
	}
	return false
}

// advance is Cutter.Advance for data at an offset, by way of a stride that lies within it.
func (b *Block) advance(cutter *parse.Cutter, before parse.Context, data []byte, offset int64) parse.Context {
	if _, isSparse := cutter.Tracker.(parse.SparseTracker); isSparse {
		return cutter.Advance(before, data)
	}
	for _, s := range b.strides {
		if start, end := s.start-offset, s.end-offset; s.cutter == cutter && 0 <= start && start < end && end <= int64(len(data)) {
			return cutter.Advance(cutter.After(cutter.Advance(before, data[:start]), s.Stride), data[end:])
		}
	}
	return cutter.Advance(before, data)
}
