package segment

import (
	"encoding/binary"
	"io"

	"tally/internal/bitpack"
	"tally/internal/measure"
	"tally/internal/varint"
)

// A PageWriter puts records, in the order of their keys, into pages that can be sent one at a time. The zero PageWriter is ready.
type PageWriter struct {
	keys, states textEncoder
	counts       []int64
	text         int
}

// Add appends a record to the page. Either every record has a state or none has.
func (w *PageWriter) Add(key []byte, count int64, state []byte) {
	w.keys.add(key)
	w.counts = append(w.counts, count)
	if len(state) > 0 {
		w.states.add(state)
	}
	w.text += len(key) + len(state)
}

// IsFull reports whether the page should be taken.
func (w *PageWriter) IsFull() bool { return w.text >= 2*textPageSize || len(w.counts) == pageItems }

// Page returns the page, or nil if it is empty, and starts another.
func (w *PageWriter) Page() []byte {
	if len(w.counts) == 0 {
		return nil
	}
	counts, frame := bitpack.Append(nil, w.counts)
	page := make([]byte, 0, 4*binary.MaxVarintLen64+len(counts)+w.keys.size()+w.states.size())
	page = binary.AppendUvarint(page, uint64(len(w.counts)))
	page = append(binary.AppendVarint(append(page, frame.Width), frame.Base), counts...)
	page = w.keys.finish(binary.AppendUvarint(page, uint64(w.keys.size())))
	w.counts = w.counts[:0]
	w.text = 0
	return w.states.finish(page)
}

// MergePages merges streams of a PageWriter's pages. Each function returns the next page of one, until io.EOF.
func MergePages(streams []func() ([]byte, error), measures []measure.Measure) *Merger {
	sources := make([]source, len(streams))
	for i, next := range streams {
		sources[i] = func(b *batch) error {
			page, err := next()
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken stream
				return nil
			}
			if err != nil {
				return err
			}
			return b.decode(page, len(measures) > 0)
		}
	}
	return newMerger(sources, measures)
}

func (b *batch) decode(page []byte, hasStates bool) error {
	d := varint.Decoder{Rest: page}
	n := d.UpTo(pageItems)
	frame := bitpack.Frame{Width: uint8(d.UpTo(64)), Base: d.Signed()}
	counts := d.Take(frame.Size(n))
	keys := d.Bytes()
	if d.Failed || n == 0 || !frame.IsValid() || !b.keys.decode(keys, n) || hasStates && !b.states.decode(d.Rest, n) {
		return ErrCorrupt
	}
	b.counts = append(b.counts[:0], make([]int64, n)...)
	bitpack.Unpack(b.counts, frame, counts, 0)
	return nil
}

// decode makes v the n texts of a page, and reports whether that was sound.
func (v *Values) decode(page []byte, n int) bool {
	var d textDecoder
	v.reset()
	isSound := d.open(page, n)
	for i := 0; i < n && isSound; i++ {
		isSound = d.seek(i)
		v.add(d.text)
	}
	return isSound
}
