package format

import (
	"bytes"
	"errors"
	"fmt"

	"tally/internal/format/parse"
)

// giveAsFile is for containers that are pushed, or piped in under --follow. Elsewhere they are decoded before they get here.
const giveAsFile = "give it to ingest as a file"

// signatures start the kinds of file that people most often mistake for text.
var signatures = []struct{ magic, kind, advice string }{
	{"PK\x03\x04", "a zip archive or a workbook", giveAsFile},
	{"\xd0\xcf\x11\xe0", "an xls, or an Office file with a password", "save it as xlsx without one, or as CSV"},
	{"%PDF-", "a PDF", "pipe its text in with `pdftotext FILE -`"},
	{"PAR1\x15", "a Parquet file", giveAsFile},
	{"SQLite format 3\x00", "an SQLite database", "export a table with `sqlite3 -csv -header`"},
	{"\xfd7zXZ\x00", "compressed twice", "pipe it in with the outer layer unpacked"},
	{"7z\xbc\xaf", "a 7z archive", "unpack it"},
	{"\x89PNG", "a binary image", "give a text file"},
	{"\xff\xd8\xff", "a binary image", "give a text file"},
}

// IsText reports whether some first bytes can be those of a text.
func IsText(head []byte) bool { return refuseBinary(head, parse.Options{}) == nil }

// refuseBinary refuses data that is not text. A few control characters do not make it so.
func refuseBinary(data []byte, options parse.Options) error {
	for _, s := range signatures {
		if !bytes.HasPrefix(data, []byte(s.magic)) {
			continue
		}
		return parse.OtherKind(fmt.Errorf("this is %s, not text: %s", s.kind, s.advice))
	}
	head := parse.TrimMarks(data)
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
		return parse.OtherKind(errors.New("this is binary, not text: give a text file, or set --encoding if it is UTF-16 without a byte order mark"))
	}
	return nil
}
