// Package chunk cuts what the ledger lacks of a text into chunks of whole records, for several jobs in one read.
package chunk

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"tally/internal/ledger"
	"tally/internal/source"
)

// Endless is the length of a text whose end is not known yet.
const Endless = math.MaxInt64 / 2

// A Reader cuts one text for some feeds, in one read. Many goroutines call
// Next: they read blocks side by side, and take turns only to cut them.
type Reader struct {
	content   source.Content
	feeds     []*Feed
	blockSize int

	mu     sync.Mutex
	wanted []ledger.Gap // what is left to read for any feed; only Start and End are used
	read   int64        // the end of the last block
	turn   chan error   // the last block's, which receives once that is cut
	// End is the text's length, or Endless if reading stopped short of it.
	End int64
}

// NewReader returns a reader that reads blocks of some size.
func NewReader(content source.Content, feeds []*Feed, blockSize int) *Reader {
	r := &Reader{content: content, feeds: feeds, blockSize: blockSize, turn: make(chan error, 1), End: Endless}
	for _, f := range feeds {
		r.wanted = append(r.wanted, f.Gaps...)
		f.need, f.HoldsLines = 0, false
	}
	slices.SortFunc(r.wanted, func(a, b ledger.Gap) int { return cmp.Compare(a.Start, b.Start) })
	r.turn <- nil
	return r
}

// A Block is one goroutine's memory for reading. The zero Block is ready.
type Block struct {
	content  source.Content
	buffer   []byte
	data     []byte // the bytes [from, to)
	room     int    // the bytes of buffer before data, or 0 if data outgrew it
	from, to int64
	isLast   bool
	err      error
	pieces   []Piece
	strides  []stride
}

// headroom takes the start of a record that the block before left open.
const headroom = 64 << 10

// Room returns some of the block's memory, no more than the size of a block.
func (b *Block) Room(size, blockSize int) []byte {
	if cap(b.buffer) < headroom+size {
		b.buffer = make([]byte, min(2*(headroom+size), headroom+blockSize))
	}
	return b.buffer[headroom:][:size]
}

// Next returns the next block's pieces, which are valid until the block is used again. It reports false after the last.
func (r *Reader) Next(b *Block) (pieces []Piece, more bool, err error) {
	before, mine, err := r.take(b)
	if mine == nil {
		return nil, false, err
	}
	b.content = r.content
	b.data, b.room = b.Room(int(b.to-b.from), r.blockSize), headroom
	b.pieces, b.strides = b.pieces[:0], b.strides[:0]
	b.err = r.content.Fill(b.data, b.from)
	for _, f := range r.feeds {
		if f.Cutter.HasContext() && b.err == nil {
			b.strides = append(b.strides, strideOf(b, f.Cutter))
		}
	}

	if err := awaitTurn(before); err != nil {
		b.err = err
	}
	open := b.to
	for _, f := range r.feeds {
		f.cut(b)
		if len(f.Gaps) > 0 {
			open = min(open, f.Gaps[0].Start)
		}
	}
	if b.err == nil {
		r.content.Release(open)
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
func (r *Reader) take(b *Block) (before, mine chan error, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.wanted) == 0 {
		return nil, nil, nil
	}
	from := r.wanted[0].Start
	to := min(from+int64(r.blockSize), r.wanted[0].End)
	for _, gap := range r.wanted[1:] { // one read for gaps that are close
		if gap.Start >= from+int64(r.blockSize) {
			break
		}
		to = max(to, min(from+int64(r.blockSize), gap.End))
	}
	for _, f := range r.feeds {
		if from < f.From {
			to = min(to, f.From)
		}
	}
	if from > r.read { // no feed has a record open across what none wants
		err = <-r.turn
		r.turn <- err
		if err == nil {
			err = source.SkipTo(r.content, from)
		}
	}
	var have int64
	var ends bool
	if err == nil {
		have, ends, err = r.content.Extent(to + 1)
	}
	b.from, b.to = min(from, have), min(to, have)
	b.isLast = ends && have <= to
	if err != nil || b.isLast {
		r.wanted = nil
	}
	if err != nil {
		return nil, nil, err
	}
	r.read = b.to
	if b.isLast {
		r.End = have
	}
	for i := 0; i < len(r.wanted) && r.wanted[i].Start < to; i++ {
		r.wanted[i].Start = to
	}
	for len(r.wanted) > 0 && r.wanted[0].Start >= r.wanted[0].End {
		r.wanted = r.wanted[1:]
	}
	before, r.turn = r.turn, make(chan error, 1)
	return before, r.turn, nil
}

// text returns the bytes [start, end), reading those before the block if need be.
func (b *Block) text(start, end int64) []byte {
	if earlier := b.from - start; earlier > 0 && b.err == nil {
		var grown []byte
		b.room = max(b.room-int(earlier), 0)
		if b.room > 0 {
			grown = b.buffer[b.room:][:int(earlier)+len(b.data)]
		} else {
			grown = append(make([]byte, earlier, int(earlier)+len(b.data)), b.data...)
		}
		b.data, b.from = grown, start
		b.err = b.content.Fill(grown[:earlier], start)
	}
	if b.err != nil {
		return nil
	}
	return b.data[start-b.from : end-b.from]
}
