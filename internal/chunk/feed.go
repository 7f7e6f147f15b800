package chunk

import (
	"bytes"

	"tally/internal/codec"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/ledger"
)

// An Ending says what to do with the bytes after a text's last record boundary, which may be an unfinished record.
type Ending uint8

// The endings. What they count becomes the source's tail: it counts for now, and is replaced if the text grows.
const (
	CountRest  Ending = iota // count them all
	CountLines               // count the whole lines among them
	HoldRest                 // count none until more text comes
)

// A Feed cuts a text into chunks for one job. It holds the gaps that the job has yet to count.
type Feed struct {
	// Chunk holds what all of the feed's chunks have in common.
	Chunk  codec.Chunk
	Cutter *parse.Cutter
	From   int64 // records before it are passed over
	Ending Ending
	Gaps   []ledger.Gap
	// IsOneOfMany says that the text is new, and comes with others. If one block holds it, its chunks are marked as small.
	IsOneOfMany bool
	// IsFromBoundary says that a record is known to start at From.
	IsFromBoundary bool
	// Arrivals, which a recount sets, take the place of the chunk's one.
	Arrivals ledger.Arrivals

	// Reached is the end of the last piece.
	Reached int64
	// HoldsLines says that whole lines were held back at the end.
	HoldsLines bool

	need int // how long the open record must be before another try at cutting pays
}

// The ledger stores the format's context shifted left by one bit.
// The lowest bit says that the offset is within a record that is too long.
const withinLongRecord = 1

// A Piece is a chunk to map, or a range that holds no record to count.
type Piece struct {
	codec.Chunk
	IsVoid bool
	// TooLong marks the void piece that starts a record past the limit.
	TooLong bool
	Newline byte
}

// CutWhole returns the pieces of a text that is all in memory. They are valid until the block is used again.
func (f *Feed) CutWhole(b *Block, text []byte) []Piece {
	*b = Block{buffer: b.buffer, data: text, to: int64(len(text)), isLast: true, pieces: b.pieces[:0], strides: b.strides[:0]}
	f.cut(b)
	return b.pieces
}

func (f *Feed) cut(b *Block) {
	for len(f.Gaps) > 0 && b.err == nil && (f.Gaps[0].Start < b.to || b.isLast) {
		gap := &f.Gaps[0]
		end := min(gap.End, b.to)
		closes := end == gap.End || b.isLast
		if gap.Start < end && (closes || end-gap.Start >= int64(f.need) || end == f.From) {
			f.cutGap(b, gap, b.text(gap.Start, end), closes)
		}
		if !closes {
			return
		}
		f.Gaps, f.need = f.Gaps[1:], 0
	}
}

// cutGap cuts data, which is what has been read of a gap.
func (f *Feed) cutGap(b *Block, gap *ledger.Gap, data []byte, closes bool) {
	const undecidable = job.MaxRecord + 2 // a record at the limit, and CRLF
	f.need = 0
	for len(data) > 0 {
		var piece Piece
		var n int
		after := gap.Context &^ withinLongRecord
		if gap.Context&withinLongRecord == 0 {
			n = len(data)
			if endsAtBoundary := closes && !gap.AtEnd || f.IsFromBoundary && gap.Start+int64(n) == f.From; !endsAtBoundary {
				n = f.Cutter.Cut(data, gap.Start)
			}
			piece.TooLong = n == 0 && len(data) > undecidable
		}
		switch {
		case n > 0:
		case piece.TooLong || gap.Context&withinLongRecord != 0:
			piece.IsVoid = true
			n = f.Cutter.EndOfLongRecord(data)
			if n < 0 {
				n, after = len(data), after|withinLongRecord
			}
		case !closes:
			f.need = min(2*len(data), undecidable+1)
			return
		default:
			piece.IsTail = true
			n = f.tail(data)
			if n == 0 {
				return
			}
		}
		available := n
		if !piece.IsVoid && !piece.IsTail {
			n = f.untilNextArrival(data[:n], gap.Start)
		}
		piece.IsSteady = !piece.IsVoid && b.isSteady(f.Cutter, data[:n], gap.Start)
		if !piece.IsVoid && !piece.IsSteady {
			after = int64(b.advance(f.Cutter, parse.Context(gap.Context>>1), data[:n], gap.Start)) << 1
		}
		f.emit(b, gap, piece, data[:n], after)
		data = data[n:]
		if piece.IsTail || !closes && !piece.IsVoid && n == available {
			return
		}
	}
}

func (f *Feed) emit(b *Block, gap *ledger.Gap, kind Piece, data []byte, after int64) {
	piece := Piece{Chunk: f.Chunk, IsVoid: kind.IsVoid, TooLong: kind.TooLong, Newline: f.Cutter.Newline()}
	piece.Offset, piece.Context, piece.After, piece.Data, piece.IsTail = gap.Start, gap.Context>>1, after, data, kind.IsTail
	if len(f.Arrivals) > 0 {
		piece.Arrival, _ = f.Arrivals.At(gap.Start, gap.End)
	}
	gap.Start, gap.Context = gap.Start+int64(len(data)), after
	if gap.Start <= f.From {
		piece.IsVoid, piece.TooLong = true, false
	}
	piece.IsSteady = kind.IsSteady
	piece.More = !b.isLast
	piece.IsSmall = f.IsOneOfMany && b.from == 0 && b.isLast && len(f.Arrivals) == 0
	if len(data) > 0 {
		b.pieces = append(b.pieces, piece)
		f.Reached = max(f.Reached, gap.Start)
	}
}

// tail returns how much of the text's last bytes to count.
func (f *Feed) tail(data []byte) int {
	lines := bytes.LastIndexByte(data, f.Cutter.Newline()) + 1
	switch f.Ending {
	case CountRest:
		return len(data)
	case CountLines:
		return lines
	}
	f.HoldsLines = lines > 0
	return 0
}
