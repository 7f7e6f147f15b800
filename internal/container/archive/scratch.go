package archive

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// A Scratch is a temporary file, made on first use. It has no name where the
// system allows that, so that even a killed process leaves nothing behind.
type Scratch struct {
	mu      sync.Mutex
	file    *os.File
	size    int64
	isNamed bool
}

func scratchError(err error) error {
	return fmt.Errorf("it has to be unpacked to a temporary file, and that failed (TMPDIR chooses the place): %v", err) //nolint:errorlint // the path is not the input's
}

// Add appends all of a stream, and returns where that lies.
func (s *Scratch) Add(stream io.Reader) (*io.SectionReader, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := os.CreateTemp("", "tally-")
		if err != nil {
			return nil, scratchError(err)
		}
		s.file = file
		s.isNamed = os.Remove(file.Name()) != nil
	}
	start := s.size
	size, err := io.Copy(scratchWriter{s}, stream)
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

// Close deletes the file.
func (s *Scratch) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return
	}
	_ = s.file.Close() // nothing in it is needed any more
	if s.isNamed {
		_ = os.Remove(s.file.Name())
	}
	s.file, s.size = nil, 0
}
