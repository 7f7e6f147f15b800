package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
)

const saveAsCSV = "save it as CSV"

// signatures start the kinds of file that people most often mistake for text.
var signatures = []struct{ magic, kind, wayOut string }{
	{"PK\x03\x04", "a zip archive", "unpack it, or pipe it in with `unzip -p`"},
	{"\xd0\xcf\x11\xe0", "an xls or other Office file", saveAsCSV},
	{"%PDF-", "a PDF", "pipe its text in with `pdftotext FILE -`"},
	{"PAR1\x15", "a Parquet file", "export it as CSV or JSON lines"},
	{"SQLite format 3\x00", "an SQLite database", "export a table with `sqlite3 -csv -header`"},
	{"\xfd7zXZ\x00", "compressed with xz", "pipe it in with `xz -dc`"},
	{"7z\xbc\xaf", "a 7z archive", "unpack it"},
	{"\x89PNG", "a binary image", "give a text file"},
	{"\xff\xd8\xff", "a binary image", "give a text file"},
}

// refuseBinary refuses data that is not text. A few control characters do not make it so.
func refuseBinary(data []byte, options Options) error {
	for _, s := range signatures {
		if !bytes.HasPrefix(data, []byte(s.magic)) {
			continue
		}
		if s.magic[0] == 'P' && (bytes.Contains(data, []byte("xl/")) || bytes.Contains(data, []byte("[Content_Types].xml"))) {
			s.kind, s.wayOut = "an xlsx or other Office file", saveAsCSV
		}
		return fmt.Errorf("this is %s, not text: %s", s.kind, s.wayOut)
	}
	head := trimMarks(data)
	head = head[:min(len(head), 1024)]
	const textual = 1<<'\a' | 1<<'\b' | 1<<'\t' | 1<<'\n' | 1<<'\v' | 1<<'\f' | 1<<'\r' | 0x3f<<0x1a // to the separators
	controls := 0
	for i, c := range head {
		// A run of zeros, which a crash leaves in a log, counts once.
		if c < ' ' && uint32(textual)>>c&1 == 0 && (c == 0 && (i == 0 || head[i-1] != 0) || c != 0 && c != options.Delimiter) {
			controls++
		}
	}
	if controls > 2 && 32*controls > len(head) {
		return errors.New("this is binary, not text: give a text file, or set --encoding if it is UTF-16 without a byte order mark")
	}
	return nil
}

// refuseJSON refuses one JSON document, and JSON lines that are to be read as something else.
func (s *sniffer) refuseJSON() error {
	if len(s.head) == 0 {
		return nil
	}
	first := bytes.TrimSpace(s.text(s.head[0]))
	isObject := bytes.HasPrefix(first, []byte("{"))
	switch {
	case !isObject && !opensJSONList(s.data[s.head[0].Start:]):
		return nil
	case isJSONObject(first) && s.Format == "jsonl":
		return nil
	case isJSONObject(first) && len(s.head) > 1:
		return fmt.Errorf("this is JSON lines, not %s: use --format jsonl", s.Format)
	case len(s.head) > 1 && s.firstLines(isJSONObject):
		return nil // only the first record is broken
	case isObject && !s.hasWholeLine() && s.Format == "jsonl":
		return nil
	case isObject && len(s.head) == 1 && len(first) > 1 && !isJSONObject(first):
		return nil // one record, cut short
	case !s.startsDocument():
		return nil
	}
	return fmt.Errorf("this is one JSON document, not a record per line: %s", s.jqAdvice())
}

// startsDocument reports whether the sample starts with JSON that is more than a
// row's first field: it runs past its line, or is all that there is.
func (s *sniffer) startsDocument() bool {
	first := s.head[0]
	decoder := json.NewDecoder(bytes.NewReader(s.data[first.Start:]))
	if err := decoder.Decode(new(json.RawMessage)); err != nil {
		return errors.Is(err, io.ErrUnexpectedEOF)
	}
	end := int(first.Start) + int(decoder.InputOffset())
	return end > int(first.End) || len(s.head) == 1 && isBlank(s.data[end:first.End], 0)
}

func opensJSONList(data []byte) bool {
	rest, found := bytes.CutPrefix(bytes.TrimSpace(data), []byte("["))
	rest = bytes.TrimSpace(rest)
	return found && (len(rest) == 0 || bytes.IndexByte([]byte(`{["]`), rest[0]) >= 0)
}

// jqAdvice says how to make JSON lines of the sample's document.
func (s *sniffer) jqAdvice() string {
	filter, name := ".", "FILE"
	if opensJSONList(s.data[s.head[0].Start:]) {
		filter = ".[]"
	} else if bytes.Contains(s.data, []byte(`"messages"`)) { // as Telegram and Discord export chats
		filter = ".messages[]"
	}
	if base := filepath.Base(s.sample.Name); s.sample.Name != "" && quote(base) == `"`+base+`"` {
		name = quote(base)
	}
	return fmt.Sprintf("pipe in `jq -c '%s' %s`, with --format jsonl and a --key", filter, name)
}
