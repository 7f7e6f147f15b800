package source

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tally/internal/container/archive"
)

// A decoded is the text of a raw stream. Offsets in the ledger count its bytes.
type decoded struct {
	io.Reader
	// isPlain says that the text is just the raw bytes from base on.
	isPlain      bool
	base         int64
	isCompressed bool
}

// CheckEncoding refuses an --encoding that is not known.
func CheckEncoding(name string) error {
	_, err := encodingNamed(name)
	return err
}

// encodingNamed returns nil for UTF-8, whose bytes count as they are, valid or not.
func encodingNamed(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	switch found, err := htmlindex.Get(name); {
	case found == unicode.UTF8:
		return nil, nil
	case err == nil && found != encoding.Replacement: // which turns all text into one U+FFFD
		return found, nil
	}
	return nil, fmt.Errorf("--encoding %q is not one such as utf-8, utf-16le, windows-1252, latin1, shift_jis or gbk", name)
}

// startsWith waits for no more bytes than it takes to tell, since a pipe may be live.
func startsWith(r *bufio.Reader, magic string) bool {
	for i := range len(magic) {
		if next, err := r.Peek(i + 1); err != nil || next[i] != magic[i] && magic[i] != '?' {
			return false
		}
	}
	return true
}

func decompress(raw *bufio.Reader) (io.Reader, error) {
	switch {
	case startsWith(raw, "\x1f\x8b"):
		return newGzipReader(bufio.NewReaderSize(raw, 128<<10))
	case startsWith(raw, "\x28\xb5\x2f\xfd"), startsSkippableFrame(raw):
		return archive.NewZstd(raw), nil
	case startsWith(raw, archive.XZMagic):
		return archive.NewXZ(raw)
	case startsWith(raw, "BZh?1AY&SY"), startsWith(raw, "BZh?\x17rE8P"): // a block, or the end
		return bzip2.NewReader(raw), nil
	}
	return nil, nil
}

// startsSkippableFrame knows all sixteen of zstd's magic numbers for a frame that holds no text.
func startsSkippableFrame(raw *bufio.Reader) bool {
	first, err := raw.Peek(1)
	return err == nil && first[0]&0xf0 == 0x50 && startsWith(raw, "?\x2a\x4d\x18")
}

// A gzipReader reads a gzip file's members, and passes over the zeros with which tapes and some writers pad them.
type gzipReader struct {
	member *gzip.Reader
	raw    *bufio.Reader
	err    error // of going on to the next member
}

func newGzipReader(raw *bufio.Reader) (io.Reader, error) {
	member, err := gzip.NewReader(raw)
	return &gzipReader{member: member, raw: raw}, err
}

func (g *gzipReader) Read(text []byte) (int, error) {
	for g.err == nil {
		g.member.Multistream(false)
		n, err := g.member.Read(text)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if n > 0 { // a pipe's next member may be long in coming
			return n, nil
		}
		for startsWith(g.raw, "\x00") {
			_, _ = g.raw.Discard(1)
		}
		g.err = g.member.Reset(g.raw)
	}
	return 0, g.err
}

// wholeCharacters leaves out a last character that is half written, so that the text only grows when the file does.
type wholeCharacters struct{ transform.Transformer }

func (w wholeCharacters) Transform(text, raw []byte, atEnd bool) (written, taken int, err error) {
	if written, taken, err = w.Transformer.Transform(text, raw, false); atEnd && errors.Is(err, transform.ErrShortSrc) {
		return written, len(raw), nil
	}
	return written, taken, err
}

func decode(raw io.Reader, encodingName string) (decoded, error) {
	text := bufio.NewReaderSize(raw, 16)
	inflated, err := decompress(text)
	if err != nil {
		return decoded{}, err
	}
	if inflated != nil {
		text = bufio.NewReaderSize(inflated, 16)
	}
	charset, err := encodingNamed(encodingName)
	if startsWith(text, "\xff\xfe") || startsWith(text, "\xfe\xff") {
		charset = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	d := decoded{Reader: text, isPlain: inflated == nil, isCompressed: inflated != nil}
	if startsWith(text, "\xef\xbb\xbf") {
		d.base = 3
		_, _ = text.Discard(3)
	} else if charset != nil {
		d.Reader = transform.NewReader(text, wholeCharacters{charset.NewDecoder()})
		d.isPlain = false
		return d, nil
	}
	// A writer that goes on at its old offset after a truncation leaves a hole.
	for startsWith(text, "\x00") {
		text = bufio.NewReaderSize(text, 64<<10)
		_, _ = text.Peek(1)
		zeros, _ := text.Peek(text.Buffered())
		if end := slices.IndexFunc(zeros, func(b byte) bool { return b != 0 }); end >= 0 {
			zeros = zeros[:end]
		}
		_, _ = text.Discard(len(zeros))
		d.Reader = text
		d.base = d.base + int64(len(zeros))
	}
	return d, err
}

// ErrPastLimit is text that is longer than DecodeAll was allowed to read.
var ErrPastLimit = errors.New("it unpacks to more than the limit")

// DecodeAll returns the text of raw bytes, which may be a part of them. It refuses text past a limit.
func DecodeAll(raw []byte, encoding string, limit int) ([]byte, error) {
	d, err := decode(bytes.NewReader(raw), encoding)
	if err != nil || d.isPlain {
		return raw[d.base:], withoutPath(err)
	}
	text, err := io.ReadAll(io.LimitReader(d, int64(limit)+1))
	if len(text) > limit {
		return nil, ErrPastLimit
	}
	return text, withoutPath(err)
}
