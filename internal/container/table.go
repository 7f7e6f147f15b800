package container

import (
	"bufio"
	"io"
	"sync"

	"tally/internal/format/parse"
	"tally/internal/parallel"
)

// A Table is the records of a container, ready to be decoded to text.
type Table struct {
	// Note tells the user how the file is read.
	Note string
	// Part names the table, if the file has others that the job may count too.
	Part string
	// NeedsEnd says that the text must be decoded to its end before any of it counts. A sheet's
	// totals are in its last rows, and a chat's last message tells which other exports it overlaps.
	NeedsEnd bool
	// Extension is the one that a file with the decoded text would have, if any.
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

// A decoder writes a table's text. It calls progress with the number of the file's bytes that it has got through since the last call.
type decoder func(out *bufio.Writer, progress func(int64)) error

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 128<<10) }}

// Text decodes the table as it is read, until it is closed. Progress is as for a decoder, and may be nil.
func (t *Table) Text(progress func(int64)) io.ReadCloser {
	if progress == nil {
		progress = func(int64) {}
	}
	return parallel.Pull(func(text io.Writer) error {
		out := writers.Get().(*bufio.Writer) // the pool's own
		defer writers.Put(out)
		out.Reset(text)
		if err := t.decode(out, progress); err != nil {
			return err
		}
		return out.Flush()
	})
}

// firstBytes returns up to so many bytes of the text.
func (t *Table) firstBytes(size int64) ([]byte, error) {
	text := t.Text(nil)
	defer text.Close()
	return io.ReadAll(io.LimitReader(text, size))
}

// sample returns the start of the text, for a format to sniff.
func (t *Table) sample() (parse.Sample, error) {
	start, err := t.firstBytes(parse.SampleSize)
	return parse.Sample{Name: t.Extension, Data: start, Whole: len(start) < parse.SampleSize}, err
}
