package source

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/job"
	"tally/internal/ledger"
)

// Endless is the length of a text whose end is not known yet.
const Endless = math.MaxInt64 / 2

// An Ending says what becomes of the last bytes of a text, which no boundary ends.
type Ending uint8

// The endings. What they count is the source's tail, and so provisional.
const (
	CountRest  Ending = iota
	CountLines        // but wait for a line's end
	HoldRest
)

// A Feed is one job's way through a text: the gaps that it has still to cut.
type Feed struct {
	// Chunk holds what all of the feed's chunks have in common.
	Chunk  codec.Chunk
	Plan   *job.Plan
	Cutter *format.Cutter
	From   int64 // records before it are passed over
	Ending Ending
	Gaps   []ledger.Gap

	// Reached is the end of the last piece.
	Reached int64
	// HoldsLines says that whole lines were held back at the end.
	HoldsLines bool

	need int // how long the open record must be before another try at cutting pays
}

// A context in the ledger is the format's, and below it this bit: the offset is within a record that is too long.
const withinLongRecord = 1

// A Piece is a chunk to map, or a range that holds no record to count.
type Piece struct {
	codec.Chunk
	IsVoid bool
	// TooLong marks the void piece that starts a record past the limit.
	TooLong bool
	Newline byte
}

// A Splitter cuts one text for some feeds, in one read. Many goroutines call
// Next: they read blocks side by side, and take turns only to cut them.
type Splitter struct {
	content   Content
	feeds     []*Feed
	blockSize int

	mu     sync.Mutex
	wanted []ledger.Gap // what is left to read for any feed; only Start and End are used
	read   int64        // the end of the last block
	turn   chan error   // the last block's, which receives once that is cut
	// End is the text's length, or Endless if reading stopped short of it.
	End int64
}

// NewSplitter returns a splitter that reads blocks of some size.
func NewSplitter(content Content, feeds []*Feed, blockSize int) *Splitter {
	s := &Splitter{content: content, feeds: feeds, blockSize: blockSize, turn: make(chan error, 1), End: Endless}
	for _, f := range feeds {
		s.wanted, f.need, f.HoldsLines = append(s.wanted, f.Gaps...), 0, false
	}
	slices.SortFunc(s.wanted, func(a, b ledger.Gap) int { return cmp.Compare(a.Start, b.Start) })
	s.turn <- nil
	return s
}

// A Block is one goroutine's memory for reading. The zero Block is ready.
type Block struct {
	content  Content
	buffer   []byte
	data     []byte // the bytes [from, to)
	room     int    // the bytes of buffer before data, or 0 if data outgrew it
	from, to int64
	isLast   bool
	err      error
	pieces   []Piece
}

// headroom takes the start of a record that the block before left open.
const headroom = 64 << 10

// Next returns the next block's pieces, which are valid until the block is used again. It reports false after the last.
func (s *Splitter) Next(b *Block) (pieces []Piece, more bool, err error) {
	before, mine, err := s.take(b)
	if mine == nil {
		return nil, false, err
	}
	if size := headroom + int(b.to-b.from); cap(b.buffer) < size {
		b.buffer = make([]byte, min(2*size, headroom+s.blockSize))
	}
	b.content, b.data, b.room, b.pieces = s.content, b.buffer[headroom:][:b.to-b.from], headroom, b.pieces[:0]
	b.err = s.content.Fill(b.data, b.from)

	if err := awaitTurn(before); err != nil {
		b.err = err
	}
	open := b.to
	for _, f := range s.feeds {
		if f.cut(b); len(f.Gaps) > 0 {
			open = min(open, f.Gaps[0].Start)
		}
	}
	if b.err == nil {
		s.content.Release(open)
	}
	mine <- b.err
	return b.pieces, b.err == nil, b.err
}

// awaitTurn spins before it sleeps: the block before is mostly a few microseconds from being cut, and waking takes far longer.
func awaitTurn(before <-chan error) error {
	const spinTime = 50 * time.Microsecond
	for start := time.Now(); len(before) == 0 && time.Since(start) < spinTime; {
		continue
	}
	return <-before
}

// take picks the next block, and its place in the order of cutting.
func (s *Splitter) take(b *Block) (before, mine chan error, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.wanted) == 0 {
		return nil, nil, nil
	}
	from := s.wanted[0].Start
	to := min(from+int64(s.blockSize), s.wanted[0].End)
	for _, gap := range s.wanted[1:] { // one read for gaps that are close
		if gap.Start >= from+int64(s.blockSize) {
			break
		}
		to = max(to, min(from+int64(s.blockSize), gap.End))
	}
	for _, f := range s.feeds {
		if from < f.From {
			to = min(to, f.From)
		}
	}
	if from > s.read { // no feed has a record open across what none wants
		err = <-s.turn
		if s.turn <- err; err == nil {
			err = skipTo(s.content, from)
		}
	}
	var have int64
	var ends bool
	if err == nil {
		have, ends, err = s.content.Extent(to + 1)
	}
	if b.from, b.to, b.isLast = min(from, have), min(to, have), ends && have <= to; err != nil || b.isLast {
		s.wanted = nil
	}
	if err != nil {
		return nil, nil, err
	}
	if s.read = b.to; b.isLast {
		s.End = have
	}
	for i := 0; i < len(s.wanted) && s.wanted[i].Start < to; i++ {
		s.wanted[i].Start = to
	}
	for len(s.wanted) > 0 && s.wanted[0].Start >= s.wanted[0].End {
		s.wanted = s.wanted[1:]
	}
	before, s.turn = s.turn, make(chan error, 1)
	return before, s.turn, nil
}

// text returns the bytes [start, end), reading those before the block if need be.
func (b *Block) text(start, end int64) []byte {
	if earlier := b.from - start; earlier > 0 && b.err == nil {
		var grown []byte
		if b.room = max(b.room-int(earlier), 0); b.room > 0 {
			grown = b.buffer[b.room:][:int(earlier)+len(b.data)]
		} else {
			grown = append(make([]byte, earlier, int(earlier)+len(b.data)), b.data...)
		}
		b.data, b.from, b.err = grown, start, b.content.Fill(grown[:earlier], start)
	}
	if b.err != nil {
		return nil
	}
	return b.data[start-b.from : end-b.from]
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
	for f.need = 0; len(data) > 0; {
		var piece Piece
		var n int
		after := gap.Context &^ withinLongRecord
		if gap.Context&withinLongRecord == 0 {
			if n = len(data); !closes || gap.AtEnd {
				n = f.Cutter.Cut(data, gap.Start)
			}
			piece.TooLong = n == 0 && len(data) > undecidable
		}
		if piece.TooLong && f.Plan.SplitsLinesAtSpace() { // spaces are no record
			n = len(data) - len(bytes.TrimLeft(data, spaces))
			piece.TooLong = n == 0
		}
		switch {
		case n > 0:
		case piece.TooLong || gap.Context&withinLongRecord != 0:
			if n, piece.IsVoid = f.endOfLongRecord(data), true; n < 0 {
				n, after = len(data), after|withinLongRecord
			}
		case !closes:
			f.need = min(2*len(data), undecidable+1)
			return
		default:
			if n, piece.IsTail = f.tail(data), true; n == 0 {
				return
			}
		}
		if !piece.IsVoid {
			after = int64(f.Cutter.Advance(format.Context(gap.Context>>1), data[:n])) << 1
		}
		f.emit(b, gap, piece, data[:n], after)
		if data = data[n:]; piece.IsTail || !closes && !piece.IsVoid {
			return
		}
	}
}

func (f *Feed) emit(b *Block, gap *ledger.Gap, kind Piece, data []byte, after int64) {
	piece := Piece{Chunk: f.Chunk, IsVoid: kind.IsVoid, TooLong: kind.TooLong, Newline: f.Cutter.Newline()}
	piece.Offset, piece.Context, piece.After, piece.Data, piece.IsTail = gap.Start, gap.Context>>1, after, data, kind.IsTail
	gap.Start, gap.Context = gap.Start+int64(len(data)), after
	if gap.Start <= f.From {
		piece.IsVoid, piece.TooLong = true, false
	}
	if piece.More = !b.isLast; len(data) > 0 {
		b.pieces, f.Reached = append(b.pieces, piece), max(f.Reached, gap.Start)
	}
}

const spaces = " \t\n\v\f\r"

// endOfLongRecord returns where the record that data starts within ends, or -1.
func (f *Feed) endOfLongRecord(data []byte) int {
	if f.Plan.SplitsLinesAtSpace() {
		return bytes.IndexAny(data, spaces)
	}
	if end := bytes.IndexByte(data, f.Cutter.Newline()); end >= 0 {
		return end + 1
	}
	return -1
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
