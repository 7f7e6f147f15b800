package xlsx

import (
	"bytes"
	"io"

	"tally/internal/budget"
	"tally/internal/container/archive"
	"tally/internal/scan"
)

// pageSize is the length from which a page of a textList is full.
const pageSize = 256 << 10

// A textList holds texts by their numbers, in pages. Those that the budget has no room for go to a temporary file.
// The first pages stay in memory, and so do most of the texts that a sheet repeats.
type textList struct {
	places []place
	full   []io.ReaderAt
	last   []byte // the page that is being filled

	lease   *budget.Lease
	scratch archive.Scratch
	held    int // bytes of the full pages that are in memory
	copied  []byte
}

// A place is where a text ends. It starts where the one before it ends, unless that is in another page.
type place struct{ page, end uint32 }

const placeSize = 8

func (l *textList) len() int { return len(l.places) }

func (l *textList) add(text []byte) error {
	if placeSize*len(l.places) > budget.Decoding.Limit() {
		return budget.ExceededBy("the number of its distinct texts")
	}
	if len(l.last) >= pageSize {
		if err := l.turnPage(); err != nil {
			return err
		}
	}
	l.last = append(l.last, text...)
	l.places = append(l.places, place{uint32(len(l.full)), uint32(len(l.last))})
	return nil
}

func (l *textList) turnPage() (err error) {
	if l.lease == nil {
		l.lease = budget.Decoding.Lease()
	}
	var page io.ReaderAt
	if l.lease.TryGrow(l.held + len(l.last) + placeSize*len(l.places)) {
		l.held += len(l.last)
		page = bytes.NewReader(bytes.Clone(l.last))
	} else if page, err = l.scratch.Add(bytes.NewReader(l.last)); err != nil {
		return err
	}
	l.full = append(l.full, page)
	l.last = l.last[:0]
	return nil
}

// get returns a text, which is valid until the list's next call.
func (l *textList) get(i int) ([]byte, error) {
	at, start := l.places[i], uint32(0)
	if i > 0 && l.places[i-1].page == at.page {
		start = l.places[i-1].end
	}
	switch {
	case start == at.end:
		return nil, nil
	case int(at.page) == len(l.full):
		return l.last[start:at.end], nil
	}
	l.copied = scan.Resize(l.copied, int(at.end-start))
	_, err := l.full[at.page].ReadAt(l.copied, int64(start))
	return l.copied, err
}

func (l *textList) release() {
	if l.lease != nil {
		l.lease.Release()
	}
}
