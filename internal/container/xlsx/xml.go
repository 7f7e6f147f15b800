package xlsx

import (
	"bytes"
	"encoding/hex"
	"errors"
	"html"
	"io"
	"slices"
	"unicode/utf8"

	"tally/internal/job"
	"tally/internal/lex"
)

var errBadXML = errors.New("its XML is damaged")

// A tagReader steps through the tags of a sheet or of the shared strings. Those
// hold nearly all of a workbook's bytes, and encoding/xml, which reads the other
// parts, would take many times as long as all the rest.
//
// What it returns is valid until it moves on.
type tagReader struct {
	source io.Reader
	window []byte
	at     int
	err    error // io.EOF once the window holds the last byte

	// These are of the tag at hand.
	name       []byte // without a prefix
	attributes []byte
	isEnd      bool
	isEmpty    bool // it is its own end, as <c/> is
}

// fill reads more, keeping the window from at on, and reports whether there was any.
func (r *tagReader) fill() bool {
	const first, usual = 16 << 10, 128 << 10
	kept := len(r.window) - r.at
	if r.err == nil && kept > job.MaxRecord {
		r.err = errors.New("one of its cells is over 16 MiB long")
	}
	if r.err != nil {
		return false
	}
	size := max(2*kept, min(2*len(r.window), usual), first)
	r.window = slices.Grow(append(r.window[:0], r.window[r.at:]...), size-kept)
	r.at = 0
	for len(r.window) < size && r.err == nil {
		var n int
		n, r.err = r.source.Read(r.window[len(r.window):size])
		r.window = r.window[:len(r.window)+n]
	}
	return len(r.window) > kept
}

// failure returns why there is no more, where there has to be.
func (r *tagReader) failure() error {
	if r.err == nil || errors.Is(r.err, io.EOF) {
		return errBadXML
	}
	return r.err
}

// finish reads to the end, where the zip file checks the part's checksum.
func (r *tagReader) finish() error {
	for isMore := true; isMore; isMore = r.fill() {
		r.at = len(r.window)
	}
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// until returns what lies before a mark, and moves past the mark.
func (r *tagReader) until(mark string) ([]byte, bool) {
	for {
		if n := bytes.Index(r.window[r.at:], []byte(mark)); n >= 0 {
			before := r.window[r.at : r.at+n]
			r.at += n + len(mark)
			return before, true
		}
		if !r.fill() {
			return nil, false
		}
	}
}

// skipTo moves to a mark or to the end, without reading the tags on the way.
func (r *tagReader) skipTo(mark string) {
	for isMore := true; isMore; isMore = r.fill() {
		if i := bytes.Index(r.window[r.at:], []byte(mark)); i >= 0 {
			r.at += i
			return
		}
		r.at = max(r.at, len(r.window)-len(mark))
	}
}

// next moves to the next tag, and reports whether there is one. It appends the characters on the way to text, unless that is nil.
func (r *tagReader) next(text *[]byte) bool {
	for {
		start := r.at
		if start == len(r.window) || r.window[start] != '<' {
			start = lex.Find(r.window, start, '<')
		}
		end := r.readTag(start + 1)
		if end < 0 {
			if !r.fill() {
				return false
			}
			continue
		}
		if text != nil {
			*text = appendUnescaped(*text, r.window[r.at:start])
		}
		r.at = end
		if c := r.window[start+1]; c != '!' && c != '?' {
			return true
		}
		if !r.passMarkup(start, text) {
			return false
		}
	}
}

// The bytes that a tag's name or its attributes may end at.
var (
	nameStops      = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '/': true, '>': true, ':': true}
	attributeStops = [256]bool{'"': true, '\'': true, '>': true}
)

// readTag reads the tag whose name starts at i, and returns its end, or -1 if that is past the window.
// Other markup ends at its first '>' here.
func (r *tagReader) readTag(i int) int {
	w := r.window
	if i >= len(w) {
		return -1
	}
	if w[i] == '!' || w[i] == '?' {
		if end := lex.Find(w, i, '>'); end < len(w) {
			return end + 1
		}
		return -1
	}
	r.isEnd = w[i] == '/'
	i += lex.One(r.isEnd)
	name := i
	for ; i < len(w); i++ {
		if nameStops[w[i]] {
			if w[i] != ':' {
				break
			}
			name = i + 1
		}
	}
	attributes := i
	var quote byte
	for ; i < len(w); i++ {
		switch c := w[i]; {
		case !attributeStops[c]:
		case c == quote:
			quote = 0
		case quote != 0:
		case c != '>':
			quote = c
		default:
			r.name, r.attributes, r.isEmpty = w[name:attributes], w[attributes:i], w[i-1] == '/'
			return i + 1
		}
	}
	return -1
}

// passMarkup moves past a comment, an instruction or a section of raw characters.
func (r *tagReader) passMarkup(start int, text *[]byte) (isWhole bool) {
	const raw, comment = "<![CDATA[", "<!--"
	switch markup := r.window[start:]; {
	case lex.HasPrefix(markup, raw):
		r.at = start + len(raw)
		characters, isWhole := r.until("]]>")
		if text != nil {
			*text = append(*text, characters...)
		}
		return isWhole
	case lex.HasPrefix(markup, comment):
		r.at = start + len(comment)
		_, isWhole = r.until("-->")
		return isWhole
	}
	return true
}

// nextStart moves to the start of the next element of a name, which may be empty. It reports false at the end of their parent, or of the text.
func (r *tagReader) nextStart(name, parent string) bool {
	for r.next(nil) {
		if string(r.name) == name && !r.isEnd {
			return true
		}
		if r.closes(parent) {
			break
		}
	}
	return false
}

// opens reports whether the tag starts an element of that name that has content.
func (r *tagReader) opens(name string) bool { return !r.isEnd && !r.isEmpty && string(r.name) == name }

// closes reports whether the tag ends an element of that name.
func (r *tagReader) closes(name string) bool { return (r.isEnd || r.isEmpty) && string(r.name) == name }

// nextAttribute takes the tag's first attribute off it. The name is empty if there is none.
func (r *tagReader) nextAttribute() (name, value []byte) {
	a := r.attributes
	start := lex.SkipSpace(a, 0)
	end := start
	for end < len(a) && a[end] != '=' && a[end] > ' ' {
		end++
	}
	open := end
	for open < len(a) && !attributeStops[a[open]] {
		open++
	}
	closer := open + 1
	for closer < len(a) && a[closer] != a[open] {
		closer++
	}
	if closer >= len(a) {
		return nil, nil
	}
	r.attributes = a[closer+1:]
	return a[start:end], a[open+1 : closer]
}

// appendString appends the text of the element that was just opened: its own, or that of its runs, without their pronunciation.
func (r *tagReader) appendString(text []byte, element string) (_ []byte, isWhole bool) {
	start := len(text)
	isPronunciation := false
	for len(text)-start <= job.MaxRecord && r.next(nil) {
		switch {
		case r.opens("t") && !isPronunciation:
			r.next(&text)
		case string(r.name) == "rPh":
			isPronunciation = r.opens("rPh")
		case r.closes(element):
			return restoreControls(text, start), true
		}
	}
	return text, false
}

func appendUnescaped(text, characters []byte) []byte {
	if lex.Find(characters, 0, '&') < len(characters) {
		return append(text, html.UnescapeString(string(characters))...)
	}
	return append(text, characters...)
}

// restoreControls undoes, from an offset on, the escapes such as _x000D_ with which Excel writes what XML cannot hold.
func restoreControls(text []byte, start int) []byte {
	const size = len("_x000D_")
	if !bytes.Contains(text[start:], []byte("_x")) {
		return text
	}
	restored := text[:start] // never longer than what has been read
	for rest := text[start:]; len(rest) > 0; {
		var code [2]byte
		if len(rest) >= size && lex.HasPrefix(rest, "_x") && rest[size-1] == '_' {
			if _, err := hex.Decode(code[:], rest[2:size-1]); err == nil {
				restored = utf8.AppendRune(restored, rune(code[0])<<8|rune(code[1]))
				rest = rest[size:]
				continue
			}
		}
		restored = append(restored, rest[0])
		rest = rest[1:]
	}
	return restored
}
