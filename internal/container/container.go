// Package container decodes files that hold records but are not lines of text:
// JSON documents, chat exports, workbooks and Parquet. Each becomes a text, as a
// gzip file does, and that text is what the ledger counts and the formats parse.
//
// So a decoder must give the same bytes for the same file and Request, in every
// release, and a longer export should give a longer text with the same start.
//
// This package chooses the decoder and the table. The decoders are in the packages below it.
package container

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"tally/internal/container/archive"
	"tally/internal/container/chatexport"
	"tally/internal/container/jsondoc"
	"tally/internal/container/parquet"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
)

// Options say which of a file's tables to read.
type Options struct {
	Sheet   string `json:"sheet,omitempty"`
	Records string `json:"records,omitempty"`
}

// A Request is what one job wants of a file.
type Request struct {
	Plan *job.Plan
	Options
	Format parse.Options
	// IsLive says that the file may be a log of which only the first line is there so far.
	IsLive bool
	// NeedsEachRow says that the text is not for counting, so equal rows may not be folded into one.
	NeedsEachRow bool
}

// A File is something that may be a container, after any decompression.
type File struct {
	Name string // without the extension of its compression
	Head []byte // the first few KiB
	// Text reads it from its start. Progress is as for a decoder, and may be nil.
	Text func(progress func(int64)) (io.ReadCloser, error)
	// Bytes lets it be read from any offset, if IsBinary.
	Bytes func() (*io.SectionReader, error)
	// SlackUsers returns those of the export that the file belongs to, if any.
	SlackUsers func() (chatexport.SlackUsers, error)
}

// IsBinary reports whether a file starts as an archive, a workbook or Parquet does. No --encoding applies to those.
func IsBinary(head []byte) bool {
	return archive.IsZip(head) || archive.IsTar(head) || parquet.Is(head)
}

// MayBe reports whether a file with that start may be a container, for some job.
func MayBe(head []byte) bool {
	return IsBinary(head) || lex.HasAnyPrefix(head[lex.SkipSpace(head, 0):], "{", "[") || jsondoc.HasComments(head)
}

// MustBeWhole reports whether a stream with that start has to be kept in a file, for a job to read it as a container,
// or to compare it with other exports of its chat.
func MustBeWhole(head []byte, r Request) bool {
	mayBeDocument := r.Records != "" || !format.ReadsAnyText(r.Plan) && !jsondoc.IsLines(head)
	isDocument := mayBeDocument && (jsondoc.StartsObjects(head) || jsondoc.HasComments(head))
	return IsBinary(head) || isDocument || r.readsAsWhatsApp(head)
}

// Open returns a file's table, or nil if the job is to read its text as it is. A zip is taken for a workbook.
func Open(f File, r Request) (*Table, error) {
	switch {
	case !MayBe(f.Head):
		return nil, nil
	case archive.IsZip(f.Head):
		return openWorkbook(f, r)
	case parquet.Is(f.Head):
		return openParquet(f, r)
	case format.ReadsAnyText(r.Plan) && r.Records == "":
		return nil, nil
	}
	if jsondoc.HasComments(f.Head) {
		f = f.withoutComments()
	}
	if table, err := openChat(f, r); table != nil || err != nil {
		return table, err
	}
	return openDocument(f, r)
}

// decoderOf returns a decoder that reads the file from its start.
func (f File) decoderOf(decode func(*bufio.Writer, io.Reader) error) decoder {
	return func(out *bufio.Writer, progress func(int64)) error {
		text, err := f.Text(progress)
		if err != nil {
			return err
		}
		defer text.Close()
		return decode(out, text)
	}
}

// needsColumns refuses a job that reads lines, for a kind of file that has only columns.
func needsColumns(kind string, names []string) error {
	refusal := fmt.Sprintf("this is %s, which has columns and no lines: give --key, and no --format, --pattern or --regex", kind)
	if len(names) > 0 {
		refusal += ". Its fields are " + lex.List(names)
	}
	return parse.OtherKind(errors.New(refusal))
}
