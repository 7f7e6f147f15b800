package parallel

import (
	"cmp"
	"io"
	"iter"
)

// Pull returns a reader of what write writes. Write runs only while the reader is being read, and has returned once
// that is closed. Unlike an io.Pipe it switches between the two at once, where a wait for the scheduler would idle a core.
func Pull(write func(io.Writer) error) io.ReadCloser {
	p := new(puller)
	p.next, p.stop = iter.Pull(func(yield func([]byte) bool) { p.err = write(yielder(yield)) })
	return p
}

type puller struct {
	next func() ([]byte, bool)
	stop func()
	rest []byte
	err  error
}

func (p *puller) Read(into []byte) (int, error) {
	for len(p.rest) == 0 {
		text, isMore := p.next()
		if !isMore {
			return 0, cmp.Or(p.err, io.EOF)
		}
		p.rest = text
	}
	n := copy(into, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

func (p *puller) Close() error {
	p.stop()
	return nil
}

type yielder func([]byte) bool

func (yield yielder) Write(text []byte) (int, error) {
	if !yield(text) {
		return 0, io.ErrClosedPipe
	}
	return len(text), nil
}
