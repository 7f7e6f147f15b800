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
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tally/internal/container/archive"
	"tally/internal/container/chatexport"
	"tally/internal/container/jsondoc"
	"tally/internal/container/parquet"
	"tally/internal/expr"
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

// MustBeWhole reports whether a stream with that start has to be kept in a file, for a job to read it as a container.
func MustBeWhole(head []byte, r Request) bool {
	return IsBinary(head) || (r.Records != "" || !format.ReadsAnyText(r.Plan) && !jsondoc.IsLines(head)) && jsondoc.StartsObjects(head)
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

func openParquet(f File, r Request) (*Table, error) {
	raw, err := f.Bytes()
	if err != nil {
		return nil, err
	}
	file, err := parquet.Open(raw, raw.Size(), slices.Concat(r.Plan.Fields, r.Plan.Phrases), r.folding())
	if err != nil {
		return nil, err
	}
	if format.ReadsAnyText(r.Plan) {
		return nil, needsColumns("a Parquet file", file.Names())
	}
	t := &Table{Note: "read as Parquet", Extension: ".jsonl", Format: r.Format, IsProjected: true}
	t.decode = func(out *bufio.Writer, read func(int64)) error { return file.Decode(out, read) }
	return t, nil
}

// folding allows none for a job that splits its keys, whose counts could then outgrow a table's in one step.
func (r Request) folding() parquet.Folding {
	plan := r.Plan
	others := slices.Concat(plan.Keys, plan.Conditions)
	var summed []int
	for m, input := range plan.Inputs {
		if plan.Measures[m].Kind == "sum" && input.IsField() {
			summed = append(summed, job.FieldsOf(input)...)
		} else {
			others = append(others, input)
		}
	}
	folding := parquet.Folding{IsAllowed: plan.Split == "" && !r.NeedsEachRow}
	for _, field := range summed {
		isRead := slices.ContainsFunc(others, func(e *expr.Expr) bool { return slices.Contains(job.FieldsOf(e), field) })
		if name := plan.Fields[field]; !isRead && field != plan.TimeField && !slices.Contains(plan.Phrases, name) {
			folding.Summed = append(folding.Summed, name)
		}
	}
	return folding
}

func needsColumns(kind string, names []string) error {
	refusal := fmt.Sprintf("this is %s, which has columns and no lines: give --key, and no --format, --pattern or --regex", kind)
	if len(names) > 0 {
		refusal += ". Its fields are " + lex.List(names)
	}
	return parse.OtherKind(errors.New(refusal))
}

// wantsChat reports whether a job asks for a chat, or for nothing but a chat's fields.
func (r Request) wantsChat() bool {
	hasOtherField := slices.ContainsFunc(r.Plan.Fields, func(field string) bool { return !chatexport.HasField(field) })
	return r.Plan.Format == "chat" || r.Plan.Format == "" && !format.ReadsAnyText(r.Plan) && !hasOtherField && r.Records == ""
}

// MayHoldChats reports whether a job reads a file with that start as an archive of chats, if chatexport.Chats finds any.
func MayHoldChats(head []byte, r Request) bool {
	return r.wantsChat() && jsondoc.StartsObjects(head) && !jsondoc.IsLines(head) && chatexport.IsAccount(head)
}

// openChat leaves JSON of any other kind alone, unless the job asks for a chat.
func openChat(f File, r Request) (*Table, error) {
	if !r.wantsChat() || !jsondoc.StartsObjects(f.Head) {
		return nil, nil
	}
	users, err := f.SlackUsers()
	if err != nil {
		return nil, fmt.Errorf("the export's list of users cannot be read: %w", err)
	}
	t := &Table{Note: "read as a chat's export", Format: r.Format, IsProjected: true, IsChat: true}
	t.decode = f.fromText(func(out *bufio.Writer, text io.Reader) error {
		return chatexport.Decode(out, text, users, r.Plan.Fields)
	})
	t.NeedsEnd = f.Head[lex.SkipSpace(f.Head, 0)] == '{' // Slack's days are arrays, and short
	if _, err = t.start(1); errors.Is(err, chatexport.ErrNoChat) {
		if r.Plan.Format == "chat" {
			return nil, parse.OtherKind(err)
		}
		return nil, nil
	}
	return t, nil
}

// start returns up to so many bytes of the text.
func (t *Table) start(size int64) ([]byte, error) {
	text := t.Text(nil)
	defer text.Close()
	return io.ReadAll(io.LimitReader(text, size))
}

func openDocument(f File, r Request) (*Table, error) {
	path, decode := r.Records, jsondoc.Decode
	if path != "" && !jsondoc.StartsObjects(f.Head) {
		return nil, nil
	}
	if path == "" {
		search := jsondoc.Search{Head: f.Head, Keys: keyFields(r.Plan)}
		search.Text = func() (io.ReadCloser, error) { return f.Text(nil) }
		extension := strings.ToLower(filepath.Ext(f.Name))
		search.ExpectsLines = r.IsLive || r.Plan.Format == "jsonl" || extension == ".jsonl" || extension == ".ndjson"
		decode = jsondoc.DecodeOnly
		var err error
		if path, err = search.Find(); path == "" {
			return nil, err
		}
	}
	t := &Table{Note: "read as a JSON document", Extension: ".jsonl", Format: r.Format}
	if path != jsondoc.Top && r.Records == "" {
		t.Note += ", with its records in " + lex.Quote(path) + " (--records)"
	}
	t.decode = f.fromText(func(out *bufio.Writer, text io.Reader) error { return decode(out, text, path) })
	return t, nil
}

func keyFields(plan *job.Plan) (names []string) {
	for _, field := range plan.KeyFields {
		names = append(names, plan.Fields[field])
	}
	return names
}
