package xlsx

import (
	"cmp"
	"fmt"
	"io"
)

// sharedStrings is the list of texts that cells refer to by number. Writers list them in
// order of first use, so it is read only as far as it is needed, and a sheet's first rows come quickly.
type sharedStrings struct {
	book *Workbook
	part io.ReadCloser // nil until a cell needs it
	tags tagReader
	list textList
	text []byte // the one that is being read
}

// get returns a text, which is valid until the next call.
func (s *sharedStrings) get(i int) (_ []byte, err error) {
	if s.part == nil {
		if s.part, err = s.book.open(cmp.Or(s.book.sharedPart, "xl/sharedStrings.xml")); err != nil {
			return nil, err
		}
		s.tags.source = s.part
	}
	for i < 0 || i >= s.list.len() {
		if !s.readNext() {
			return nil, fmt.Errorf("the workbook's list of texts: %w", s.tags.failure())
		}
		if err := s.list.add(s.text); err != nil {
			return nil, err
		}
	}
	return s.list.get(i)
}

// readNext sets text, and reports whether there was a whole one.
func (s *sharedStrings) readNext() (isWhole bool) {
	s.text = s.text[:0]
	switch {
	case !s.tags.nextStart("si", "sst"):
		return false
	case s.tags.isEmpty:
		return true
	}
	s.text, isWhole = s.tags.appendString(s.text, "si")
	return isWhole
}

// finish reads the rest, so that its checksum is compared.
func (s *sharedStrings) finish() error {
	if s.part == nil {
		return nil
	}
	if err := s.tags.finish(); err != nil {
		return fmt.Errorf("the workbook's list of texts: %w", err)
	}
	return nil
}

func (s *sharedStrings) close() {
	s.list.release()
	if s.part != nil {
		_ = s.part.Close() // it was only read
	}
}
