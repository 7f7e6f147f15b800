package archive

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// A Scratch is a temporary file, made on first use. The system deletes it once nothing
// refers to any part of it, or when the process ends, even if that is killed.
type Scratch struct {
	mu     sync.Mutex
	file   *os.File
	size   int64
	buffer []byte
}

func scratchError(err error) error {
	return fmt.Errorf("it has to be unpacked to a temporary file, and that failed (TMPDIR chooses the place): %v", err) //nolint:errorlint // the path is not the input's
}

// Add appends all of a stream, and returns where that lies.
func (s *Scratch) Add(stream io.Reader) (_ *io.SectionReader, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = createFleeting(); err != nil {
			return nil, scratchError(err)
		}
		s.buffer = make([]byte, 256<<10)
	}
	start := s.size
	size, err := io.CopyBuffer(scratchWriter{s}, stream, s.buffer)
	return io.NewSectionReader(s.file, start, size), err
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
