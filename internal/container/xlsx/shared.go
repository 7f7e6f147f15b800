package xlsx

import (
	"cmp"
	"fmt"
	"io"
)

// maxSharedText bounds the memory of a workbook's shared strings.
const maxSharedText = 512 << 20

// sharedStrings is the list of texts that cells refer to by number. Writers list them in
// order of first use, so it is read only as far as it is needed, and a sheet's first rows come quickly.
type sharedStrings struct {
	book *Workbook
	part io.ReadCloser
	tagReader
	text []byte
	ends []uint32
}

func (s *sharedStrings) get(i int) (_ []byte, err error) {
	if s.part == nil {
		if s.part, err = s.book.open(cmp.Or(s.book.sharedPart, "xl/sharedStrings.xml")); err != nil {
			return nil, err
		}
		s.source, s.ends = s.part, []uint32{0}
	}
	for uint(i) >= uint(len(s.ends)-1) {
		if len(s.text)+4*len(s.ends) > maxSharedText {
			return nil, fmt.Errorf("the workbook has over %d MiB of distinct text: save the sheet as CSV", maxSharedText>>20)
		}
		if !s.readString() {
			return nil, fmt.Errorf("the workbook's list of texts: %w", s.failure())
		}
	}
	return s.text[s.ends[i]:s.ends[i+1]], nil
}

func (s *sharedStrings) readString() (isWhole bool) {
	for s.next(nil) {
		if s.isEnd || string(s.name) != "si" {
			continue
		}
		if isWhole = s.isEmpty; !isWhole {
			s.text, isWhole = s.appendString(s.text, "si")
		}
		s.ends = append(s.ends, uint32(len(s.text)))
		break
	}
	return isWhole
}

func (s *sharedStrings) finish() error {
	if s.part == nil {
		return nil
	}
	if err := s.tagReader.finish(); err != nil {
		return fmt.Errorf("the workbook's list of texts: %w", err)
	}
	return nil
}

func (s *sharedStrings) close() {
	if s.part != nil {
		_ = s.part.Close() // it was only read
	}
}
