package pipe

import (
	"context"
	"errors"
	"io"
	"os"

	"tally/internal/format/parse"
	"tally/internal/ledger"
	"tally/internal/source"
)

// resume tells whether a named pipe continues its source, and registers it. That
// takes the start of the text, which it returns to be read again until discard is called.
func (p *pipe) resume(ctx context.Context, text io.Reader, old *ledger.Source) (start io.Reader, discard func(), err error) {
	file, err := os.CreateTemp(p.DataDir, "pipe-")
	if err != nil {
		return nil, func() {}, err
	}
	_ = os.Remove(file.Name()) // where an open file can be, so that no crash leaves it
	discard = func() { _, _ = file.Close(), os.Remove(file.Name()) }
	known, err := unlessStopped(p.Stopping, func() (*source.Input, error) { return p.readKnownPart(text, old, file) })
	if err != nil {
		return nil, discard, p.failed(err)
	}
	return io.NewSectionReader(file, 0, known.Length()), discard, p.register(ctx, known)
}

// readKnownPart copies as much of the pipe to a file as a source has counted, so that the two can be compared.
func (p *pipe) readKnownPart(text io.Reader, old *ledger.Source, file *os.File) (*source.Input, error) {
	var length int64
	var err error
	want := max(old.End(), int64(len(old.Head.Start)))
	for next := make([]byte, 1); err == nil && length < min(want, int64(len(old.Head.Start))); {
		if _, err = io.ReadFull(io.TeeReader(text, file), next); err == nil {
			length++
			if next[0] != old.Head.Start[length-1] {
				want = length // it is other content, and a live pipe may never grow that long
			}
		}
	}
	if !p.Follow {
		want = max(want, parse.SampleSize)
	}
	if err == nil {
		var more int64
		more, err = io.CopyN(file, text, want-length)
		length += more
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return source.Piped(p.name, file, length)
}
