package archive

import (
	"fmt"
	"io"
	"os"
	"sync"

	"tally/internal/parallel"
)

// A Scratch is a temporary file, made on first use. The system deletes it once nothing
// refers to any part of it, or when the process ends, even if that is killed.
type Scratch struct {
	mu   sync.Mutex
	file *os.File
	size int64
}

func scratchError(err error) error {
	return fmt.Errorf("it has to be unpacked to a temporary file, and that failed (TMPDIR chooses the place): %v", err) //nolint:errorlint // the path is not the input's
}

// Add appends all of a stream, and returns where that lies.
func (s *Scratch) Add(stream io.Reader) (_ *io.SectionReader, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = createTemporary(); err != nil {
			return nil, scratchError(err)
		}
	}
	start := s.size
	err = parallel.Copy(scratchWriter{s}, stream)
	return io.NewSectionReader(s.file, start, s.size-start), err
}

type scratchWriter struct{ *Scratch }

func (w scratchWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.size += int64(n)
	if err != nil {
		return n, scratchError(err)
	}
	return n, nil
}
