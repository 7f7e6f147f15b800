// Package run holds keyed records as sorted runs, the one form that they have
// from a mapper's table through the log to the store. A run is immutable, its
// keys are distinct, and totals are always the merge of some runs.
package run

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"sort"

	"tally/internal/scan"
	"tally/internal/segment"
)

const (
	// PageSize is the size past which a page ends. A point read scans half of one.
	PageSize = 16 << 10
	// maxKey leaves room for what escaping and normalising add to the longest key.
	maxKey = 300 << 10
)

// ErrCorrupt is a page that cannot be read.
var ErrCorrupt = errors.New("corrupt page of keyed records")

// A Record is a key's totals.
type Record = segment.Record

// A Census is how many keys there are, and their counts together.
type Census = segment.Census

// A Run is pages of records in key order.
type Run struct {
	// Index holds each page's first key.
	Index [][]byte
	// Page returns a page, which it may copy into *buffer.
	Page func(i int, buffer *[]byte) ([]byte, error)
}

// FirstKey returns the first key of a page, as a part of it.
func FirstKey(page []byte) []byte {
	if len(page) == 0 {
		return nil
	}
	length, n := binary.Uvarint(page[1:])
	if n <= 0 || length > uint64(len(page)-1-n) {
		return nil // a cursor reports it
	}
	return page[1+n:][:length]
}

// FromPages returns the run of pages that are in memory.
func FromPages(pages [][]byte) *Run {
	index := make([][]byte, len(pages))
	for i, page := range pages {
		index[i] = FirstKey(page)
	}
	return &Run{index, func(i int, _ *[]byte) ([]byte, error) { return pages[i], nil }}
}

// pageOf returns the only page that can hold key.
func (r *Run) pageOf(key []byte) int {
	return max(0, sort.Search(len(r.Index), func(i int) bool { return bytes.Compare(r.Index[i], key) > 0 })-1)
}

// A Writer builds pages. The zero Writer is ready.
type Writer struct {
	pages [][]byte
	page  []byte
	limit int
	last  []byte
}

// KeyRoom is the capacity of a short key that lets a Writer copy it in blocks.
const KeyRoom = 2 * scan.Short

// copyKey returns key in dst's memory, with room to be copied as a block again.
func copyKey(dst, key []byte) []byte {
	if len(key) <= scan.Short && cap(key) >= scan.Short && cap(dst) >= 2*scan.Short {
		scan.CopyShort(dst, key)
		return dst[:len(key)]
	}
	return append(slices.Grow(dst[:0], len(key)+2*scan.Short), key...)
}

// Add appends a record, whose key must be above the one before.
func (w *Writer) Add(key []byte, count int64, state []byte) {
	// Most records are short: their key is, and their numbers take a byte each.
	if n := len(w.page); n > 0 && cap(w.page)-n >= KeyRoom && len(key) <= scan.Short && cap(key) >= KeyRoom && uint64(count) < 0x40 && len(state) < 0x80 {
		room, block, last := (*[KeyRoom]byte)(w.page[n:n+KeyRoom]), (*[KeyRoom]byte)(key[:KeyRoom]), (*[scan.Short]byte)(w.last[:scan.Short])
		shared := uint(min(sharedOfShort(last, (*[scan.Short]byte)(block[:])), len(w.last), len(key))) % scan.Short
		suffix := uint(len(key)) - shared
		room[0], room[1] = byte(shared), byte(suffix)
		scan.CopyShort(room[2:], block[shared:])
		scan.CopyShort(last[:], block[:])
		w.page, w.last = w.page[:n+3+int(suffix)], w.last[:len(key)]
		if room[2+suffix] = byte(count << 1); len(state) > 0 {
			room[2+suffix]++
			w.page = append(append(w.page, byte(len(state))), state...)
		}
	} else {
		w.addAny(key, count, state)
	}
	if len(w.page) >= w.limit {
		w.endPage()
	}
}

func (w *Writer) addAny(key []byte, count int64, state []byte) {
	shared := 0
	if len(w.page) == 0 {
		w.limit = max(PageSize, 32*len(key)) // keeps the index small even when keys are long
	} else {
		shared = sharedPrefix(w.last, key)
	}
	w.page, w.last = appendRecord(w.page, shared, key[shared:], count, state), copyKey(w.last, key)
}

// sharedOfShort is sharedPrefix with a branch only between halves, since where keys part is hard to predict.
func sharedOfShort(a, b *[scan.Short]byte) int {
	differ := func(i int) uint64 { return binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]) }
	base, low, high := 0, differ(0), differ(8)
	if low|high == 0 {
		base, low, high = 16, differ(16), differ(24)
	}
	zeros := bits.TrailingZeros64(low)
	return base + (zeros+bits.TrailingZeros64(high)&-(zeros>>6))>>3
}

func appendRecord(page []byte, shared int, suffix []byte, count int64, state []byte) []byte {
	page = append(binary.AppendUvarint(binary.AppendUvarint(page, uint64(shared)), uint64(len(suffix))), suffix...)
	if len(state) == 0 {
		return binary.AppendUvarint(page, uint64(count)<<1)
	}
	page = binary.AppendUvarint(page, uint64(count)<<1|1)
	return append(binary.AppendUvarint(page, uint64(len(state))), state...)
}

func (w *Writer) endPage() {
	if len(w.page) > 0 {
		w.pages, w.page = append(w.pages, bytes.Clone(w.page)), w.page[:0]
	}
}

// Finish returns the pages, and makes the writer ready for another run.
func (w *Writer) Finish() [][]byte {
	w.endPage()
	pages := w.pages
	w.pages = nil
	return pages
}

// Size returns the bytes in pages.
func Size(pages [][]byte) (size int) {
	for _, page := range pages {
		size += len(page)
	}
	return size
}

func sharedPrefix(a, b []byte) int {
	i, n := 0, min(len(a), len(b))
	if n <= scan.Short && min(cap(a), cap(b)) >= scan.Short {
		return min(n, sharedOfShort((*[scan.Short]byte)(a[:scan.Short]), (*[scan.Short]byte)(b[:scan.Short])))
	}
	for ; i+8 <= n; i += 8 {
		if differ := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); differ != 0 {
			return i + bits.TrailingZeros64(differ)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}
