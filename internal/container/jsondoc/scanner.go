package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/scan"
)

const (
	firstWindow = 16 << 10 // small, since many callers want only the first records
	usualWindow = 256 << 10
	maxDepth    = 1000
)

// ErrCutShort is a document that ends within a value.
var ErrCutShort = lex.CutShort("the JSON document is cut short")

// A Scanner steps through JSON of any size, holding a window of it. It checks
// the objects and arrays that it is asked to enter. Of a value that it returns or
// skips it only finds the end, by the brackets that lie outside strings.
//
// Package jsontext would check every byte, which the records' parser does again. That alone
// takes longer than all of counting a document does with this scanner.
//
// The window always starts outside a string, so each is indexed on its own.
type Scanner struct {
	source io.Reader
	window []byte
	at     int   // in the window
	start  int64 // the window's offset in the source
	isLast bool  // no bytes follow the window
	depth  int

	brackets                    scan.Bitmap // those outside strings
	quotes, backslashes, breaks scan.Bitmap
	bracketSet, breakSet        *scan.Set
}

// NewScanner returns a scanner at the start of some JSON.
func NewScanner(source io.Reader) *Scanner {
	return &Scanner{source: source, window: make([]byte, 0, firstWindow), bracketSet: scan.NewSet('{', '}', '[', ']'), breakSet: scan.NewSet('\r', '\n')}
}

// slide drops what has been read, and fills the window again.
func (s *Scanner) slide() error {
	kept := s.window[s.at:]
	switch {
	case s.isLast:
		return ErrCutShort
	case len(kept) >= job.MaxRecord:
		return fmt.Errorf("the JSON value at byte %d is over %d MiB long, or is never closed", s.Offset(), job.MaxRecord>>20)
	}
	size := max(2*len(kept), min(2*len(s.window), usualWindow), firstWindow)
	s.window = slices.Grow(append(s.window[:0], kept...), size-len(kept))
	s.start += int64(s.at)
	s.at = 0
	for len(s.window) < size && !s.isLast {
		n, err := s.source.Read(s.window[len(s.window):size])
		s.window = s.window[:len(s.window)+n]
		s.isLast = errors.Is(err, io.EOF)
		if err != nil && !s.isLast {
			return err
		}
	}
	s.index()
	return nil
}

// index marks the window's line breaks, and its brackets outside strings. Each word of a bitmap stands for 64 bytes.
func (s *Scanner) index() {
	s.breaks = s.breakSet.Bitmap(s.breaks, s.window)
	s.brackets = s.bracketSet.Bitmap(s.brackets, s.window)
	s.quotes = scan.Equal(s.quotes, s.window, '"')
	s.backslashes = scan.Equal(s.backslashes, s.window, '\\')
	var inString uint64 // all ones if the word starts within a string
	var carry uint64    // 1 if the word's first byte is escaped
	for w := range s.brackets {
		var escaped uint64
		escaped, carry = escapedBytes(s.backslashes[w], carry)
		inside := prefixXOR(s.quotes[w]&^escaped) ^ inString
		s.brackets[w] &^= inside
		inString = uint64(int64(inside) >> 63)
	}
}

// escapedBytes returns the bytes of a word that follow a backslash which is not itself escaped, and whether the next word's first does.
func escapedBytes(backslashes, carry uint64) (escaped, nextCarry uint64) {
	escaped = carry
	for rest := backslashes &^ escaped; rest != 0; rest &^= escaped {
		first := rest & -rest
		rest ^= first
		escaped |= first << 1
		nextCarry = first >> 63
	}
	return escaped, nextCarry
}

// prefixXOR sets each bit that has an odd number of set bits up to it. Given quotes, those are the bytes within strings.
func prefixXOR(word uint64) uint64 {
	word ^= word << 1
	word ^= word << 2
	word ^= word << 4
	word ^= word << 8
	word ^= word << 16
	return word ^ word<<32
}

// Offset returns how many bytes of the source the scanner has moved past.
func (s *Scanner) Offset() int64 { return s.start + int64(s.at) }

// Peek returns the next byte that is not white space, or io.EOF.
func (s *Scanner) Peek() (byte, error) {
	for {
		if s.at = lex.SkipSpace(s.window, s.at); s.at < len(s.window) {
			return s.window[s.at], nil
		}
		if s.isLast {
			return 0, io.EOF
		}
		if err := s.slide(); err != nil {
			return 0, err
		}
	}
}

// next is Peek where the JSON has to go on.
func (s *Scanner) next() (byte, error) {
	if s.at < len(s.window) && s.window[s.at] > ' ' {
		return s.window[s.at], nil
	}
	c, err := s.Peek()
	if errors.Is(err, io.EOF) {
		err = ErrCutShort
	}
	return c, err
}

// take moves past the next byte, which must be one of two, and returns it.
func (s *Scanner) take(one, other byte) (byte, error) {
	c, err := s.next()
	if err != nil {
		return 0, err
	}
	if c != one && c != other {
		return 0, s.unexpected()
	}
	s.at++
	return c, nil
}

func (s *Scanner) unexpected() error {
	return fmt.Errorf("the JSON document is damaged at byte %d, by %s", s.Offset(), lex.Quote(s.window[s.at:min(s.at+20, len(s.window))]))
}

// valueEnd returns where the value at hand ends, or -1 if that is past the window.
func (s *Scanner) valueEnd() int {
	switch s.window[s.at] {
	case '{', '[':
		return s.closingBracket()
	case '"':
		if end := lex.ClosingQuote(s.window, s.at+1); end < len(s.window) {
			return end + 1
		}
		return -1
	}
	if n := bytes.IndexAny(s.window[s.at:], ",:\"[]{} \t\r\n"); n >= 0 {
		return s.at + n
	}
	if s.isLast {
		return len(s.window)
	}
	return -1
}

// closingBracket is valueEnd for an object or an array.
func (s *Scanner) closingBracket() int {
	depth := 0
	wanted := ^uint64(0) << (s.at & 63)
	for w := s.at >> 6; w < len(s.brackets); w++ {
		for word := s.brackets[w] & wanted; word != 0; word &= word - 1 {
			i := 64*w + bits.TrailingZeros64(word)
			depth += int(s.window[i]&2) - 1 // of the four brackets, the opening ones have this bit
			if depth == 0 {
				return i + 1
			}
		}
		wanted = ^uint64(0)
	}
	return -1
}

// nextBreak returns where the first line break is in a part of the window, or that part's end.
func (s *Scanner) nextBreak(start, end int) int {
	wanted := ^uint64(0) << (start & 63)
	for w := start >> 6; 64*w < end; w++ {
		if word := s.breaks[w] & wanted; word != 0 {
			return min(64*w+bits.TrailingZeros64(word), end)
		}
		wanted = ^uint64(0)
	}
	return end
}

// Value returns the next value as it is written. It is valid until the scanner's next call.
func (s *Scanner) Value() ([]byte, error) {
	if _, err := s.next(); err != nil {
		return nil, err
	}
	end := s.valueEnd()
	for ; end < 0; end = s.valueEnd() {
		if err := s.slide(); err != nil {
			return nil, err
		}
	}
	if end == s.at {
		return nil, s.unexpected()
	}
	value := s.window[s.at:end]
	s.at = end
	return value, nil
}

// Skip moves past the next value, however long it is.
func (s *Scanner) Skip() error {
	c, err := s.next()
	switch {
	case err != nil:
		return err
	case c == '{' && s.valueEnd() < 0:
		return s.Object(func(string) error { return s.Skip() })
	case c == '[' && s.valueEnd() < 0:
		return s.Array(s.Skip)
	}
	_, err = s.Value()
	return err
}

// Array enters an array. Each call of element must move past one value.
func (s *Scanner) Array(element func() error) error { return s.list('[', ']', element) }

// Object enters an object. Each call of member must move past one value.
func (s *Scanner) Object(member func(name string) error) error {
	return s.list('{', '}', func() error {
		quoted, err := s.Value()
		if err != nil {
			return err
		}
		var name string
		if quoted[0] != '"' || json.Unmarshal(quoted, &name) != nil {
			s.at -= len(quoted)
			return s.unexpected()
		}
		if _, err := s.take(':', ':'); err != nil {
			return err
		}
		return member(name)
	})
}

// list enters an array or an object, and calls item for what stands between its commas.
func (s *Scanner) list(opener, closer byte, item func() error) error {
	s.depth++
	defer func() { s.depth-- }()
	if s.depth > maxDepth {
		return errors.New("the JSON document is nested over 1,000 deep")
	}
	if _, err := s.take(opener, opener); err != nil {
		return err
	}
	c, err := s.next()
	if c == closer {
		s.at++
	}
	for err == nil && c != closer {
		if err = item(); err == nil {
			c, err = s.take(',', closer)
		}
	}
	return err
}
