package source

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	spoolBlock = 256 << 10
	// readAhead is how far decoding runs ahead of mapping.
	readAhead = 4 << 20
)

var spoolBlocks = sync.Pool{New: func() any { return new([spoolBlock]byte) }}

// A Spool is the Content of a stream. It reads on its own goroutine, a bounded
// way ahead of what was asked for, and keeps bytes until they are released.
type Spool struct {
	ahead int64

	mu      sync.RWMutex
	changed *sync.Cond
	blocks  []*[spoolBlock]byte
	start   int64 // the offset of blocks[0]
	end     int64
	wanted  int64
	waitFor int64 // the least end at which someone wants to be woken
	err     error // io.EOF at the end
}

// NewSpool starts to read a stream, which it closes.
func NewSpool(stream io.ReadCloser, ahead int64) *Spool {
	s := &Spool{ahead: ahead}
	s.changed = sync.NewCond(&s.mu)
	go s.read(stream)
	return s
}

// NewPipe starts to decode a raw stream that can be read only once.
func NewPipe(raw io.Reader, encoding string) io.Reader {
	open := sync.OnceValues(func() (decoded, error) { return decode(raw, encoding) })
	return readerFunc(func(p []byte) (int, error) {
		text, err := open()
		if err != nil {
			return 0, err
		}
		return text.Read(p)
	})
}

func (s *Spool) read(stream io.ReadCloser) {
	defer stream.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil {
		if s.end >= s.wanted+s.ahead {
			s.changed.Wait()
			continue
		}
		if s.end == s.start+int64(len(s.blocks))*spoolBlock {
			s.blocks = append(s.blocks, spoolBlocks.Get().(*[spoolBlock]byte)) // the pool's own
		}
		room := s.blocks[len(s.blocks)-1][s.end%spoolBlock:]
		s.mu.Unlock()
		n, err := stream.Read(room)
		s.mu.Lock()
		s.end += int64(n)
		if s.err == nil {
			s.err = withoutPath(err)
		}
		if s.end >= s.waitFor || s.err != nil {
			s.changed.Broadcast()
		}
	}
}

// Extent implements Content.
func (s *Spool) Extent(want int64) (have int64, ends bool, err error) {
	return s.Await(context.Background(), want, 0)
}

// Await is Extent that also returns when ctx ends or, if patience is not zero, after that long.
func (s *Spool) Await(ctx context.Context, want int64, patience time.Duration) (have int64, ends bool, err error) {
	if patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.changed.Broadcast()
	})()
	s.mu.Lock()
	defer s.mu.Unlock()
	if want > s.wanted {
		s.wanted = want
		s.changed.Broadcast()
	}
	for s.end < want && s.err == nil && ctx.Err() == nil {
		s.waitFor = want
		s.changed.Wait()
	}
	if errors.Is(s.err, io.EOF) {
		return s.end, true, nil
	}
	if s.end >= want { // what came before a fault can still be had
		return s.end, false, nil
	}
	return s.end, false, s.err
}

// Fill implements Content.
func (s *Spool) Fill(p []byte, offset int64) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if offset < s.start {
		return errors.New("bytes that were confirmed are missing from the totals, and a stream cannot be read again")
	}
	for offset -= s.start; len(p) > 0; {
		n := copy(p, s.blocks[offset/spoolBlock][offset%spoolBlock:])
		p = p[n:]
		offset = offset + int64(n)
	}
	return nil
}

// Release implements Content.
func (s *Spool) Release(offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s.start+spoolBlock <= min(offset, s.end); s.start += spoolBlock {
		spoolBlocks.Put(s.blocks[0])
		s.blocks[0] = nil
		s.blocks = s.blocks[1:]
	}
}

// Close implements Content. A read that is under way ends on its own.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = io.ErrClosedPipe
	}
	s.changed.Broadcast()
}

// Window is the first bytes of a spool, which stay there however often they are read.
type Window struct {
	*Spool
	End int64
}

// Extent implements Content.
func (w Window) Extent(int64) (int64, bool, error) { return w.End, true, nil }

// Release implements Content.
func (Window) Release(int64) {}

// Close implements Content.
func (Window) Close() {}

// A Stretch is the part of a spool's stream that arrives before a context ends. Unlike a Window, it frees
// bytes as they are read. It keeps only its last block, whose records the next reading may need.
type Stretch struct {
	*Spool
	until context.Context
	end   atomic.Int64 // or -1 until it is known
}

// Until returns the stretch that ends with ctx, or with the stream.
func (s *Spool) Until(ctx context.Context) *Stretch {
	stretch := &Stretch{Spool: s, until: ctx}
	stretch.end.Store(-1)
	return stretch
}

// Extent implements Content. A fault of the stream only ends the stretch, and the spool reports it later.
func (s *Stretch) Extent(want int64) (have int64, ends bool, err error) {
	if s.end.Load() < 0 {
		have, ends, _ = s.Await(s.until, want, 0)
		if have >= want && !ends && s.until.Err() == nil {
			return have, false, nil
		}
		s.end.Store(have)
	}
	return s.end.Load(), true, nil
}

// Release implements Content.
func (s *Stretch) Release(offset int64) {
	if s.end.Load() < 0 {
		s.Spool.Release(offset)
	}
}

// Close implements Content.
func (*Stretch) Close() {}
