// Package container decodes files that hold records but are not lines of text:
// JSON documents, chat exports, workbooks and Parquet. Each becomes a text, as a
// gzip file does, and that text is what the ledger counts and the formats parse.
//
// So a decoder must give the same bytes for the same file and Request, in every
// release, and a longer export should give a longer text with the same start.
package container

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"tally/internal/container/archive"
	"tally/internal/container/chatexport"
	"tally/internal/container/jsondoc"
	"tally/internal/container/parquet"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/parallel"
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
	// Head is the first few KiB. Text reads it from its start, and tells read, unless that is nil, of the raw bytes that it takes.
	Head []byte
	Text func(read func(int64)) (io.ReadCloser, error)
	// Bytes lets it be read from any offset, if IsBinary.
	Bytes func() (*io.SectionReader, error)
	// SlackUsers returns those of the export that the file belongs to, if any.
	SlackUsers func() (chatexport.SlackUsers, error)
}

// A Table is the records of a container, ready to be decoded.
type Table struct {
	// Note tells the user how the file is read.
	Note string
	// Part names the table, if the file has others that the job may count too.
	Part string
	// NeedsEnd says that only the text's last lines may show how to read it, as a sheet's totals do,
	// or whether to, as a chat's last message does.
	NeedsEnd bool
	// Extension is that of a file with the decoded text, if that has one.
	Extension string
	// Format is how the text has to be parsed.
	Format parse.Options
	// IsProjected says that the text has only the job's columns.
	IsProjected bool
	// IsChat says that the text's first lines tell which chat it is, wherever the file lies.
	IsChat bool
	// PlainLines, unless it is 0, is how many lines come before the first that may stand for several rows.
	PlainLines int64

	decode decoder
}

// A decoder writes a table's text, and tells read of its progress in the file's bytes.
type decoder func(out *bufio.Writer, read func(int64)) error

// IsBinary reports whether a file starts as an archive, a workbook or Parquet does. No --encoding applies to those.
func IsBinary(head []byte) bool {
	return archive.IsZip(head) || archive.IsTar(head) || parquet.Is(head)
}

// MayBe reports whether a file with that start may be a container, for some job.
func MayBe(head []byte) bool {
	return IsBinary(head) || lex.HasAnyPrefix(head[lex.SkipSpace(head, 0):], "{", "[")
}

// MustBeWhole reports whether a stream with that start has to be kept in a file, for a job to read it as a container,
// or to compare it with other exports of its chat.
func MustBeWhole(head []byte, r Request) bool {
	mayBeDocument := r.Records != "" || !format.ReadsAnyText(r.Plan) && !jsondoc.IsLines(head)
	return IsBinary(head) || mayBeDocument && jsondoc.StartsObjects(head) || r.readsAsWhatsApp(head)
}

func (r Request) readsAsWhatsApp(head []byte) bool {
	if !r.wantsChat() {
		return false
	}
	dialect, _, _ := format.Sniff(r.Plan, parse.Sample{Data: head, Whole: len(head) < parse.SampleSize}, r.Format) // an error comes again
	return chatexport.IsWhatsAppStyle(dialect.Style)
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
	if table, err := openChat(f, r); table != nil || err != nil {
		return table, err
	}
	return openDocument(f, r)
}

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 128<<10) }}

// Text decodes as it is read, until it is closed. It tells read, unless that is nil, of its progress in the file's bytes.
func (t *Table) Text(read func(int64)) io.ReadCloser {
	if read == nil {
		read = func(int64) {}
	}
	return parallel.Pull(func(text io.Writer) error {
		out := writers.Get().(*bufio.Writer) // the pool's own
		defer writers.Put(out)
		out.Reset(text)
		if err := t.decode(out, read); err != nil {
			return err
		}
		return out.Flush()
	})
}

// fromText returns a decoder that reads the file from its start.
func (f File) fromText(decode func(*bufio.Writer, io.Reader) error) decoder {
	return func(out *bufio.Writer, read func(int64)) error {
		text, err := f.Text(read)
		if err != nil {
			return err
		}
		defer text.Close()
		return decode(out, text)
	}
}

func needsColumns(kind string, names []string) error {
	refusal := fmt.Sprintf("this is %s, which has columns and no lines: give --key, and no --format, --pattern or --regex", kind)
	if len(names) > 0 {
		refusal += ". Its fields are " + lex.List(names)
	}
	return parse.OtherKind(errors.New(refusal))
}

// start returns up to so many bytes of the text.
func (t *Table) start(size int64) ([]byte, error) {
	text := t.Text(nil)
	defer text.Close()
	return io.ReadAll(io.LimitReader(text, size))
}
