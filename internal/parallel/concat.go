package parallel

import (
	"cmp"
	"errors"
	"io"
	"sync"
)

const (
	// BlockSize is the length from which a Part's text is passed on.
	BlockSize = 128 << 10
	// blocksAhead bounds what a part holds while it waits for its turn.
	blocksAhead = 32
	// partsAhead is how many parts each further core may be ahead, so that none waits for the writer after a short one.
	partsAhead = 4
	// MemoryPerMaker is the most that Concat holds for each of its makers.
	MemoryPerMaker = partsAhead * blocksAhead * BlockSize
)

var errAbandoned = errors.New("an earlier part has failed")

// A Part is one piece of a text that Concat writes. Its maker appends to Text, and calls FlushIfFull now and then.
type Part struct {
	Text []byte

	number int
	blocks chan []byte
	err    error // set before blocks is closed
	spare  chan []byte
	stop   <-chan struct{}
}

// FlushIfFull passes a full block on, and may wait for room. After an error the maker should return it.
func (p *Part) FlushIfFull() error {
	if len(p.Text) < BlockSize {
		return nil
	}
	err := p.flush()
	p.renew()
	return err
}

func (p *Part) flush() error {
	select {
	case <-p.stop:
	default:
		select {
		case p.blocks <- p.Text:
			return nil
		case <-p.stop:
		}
	}
	return errAbandoned
}

func (p *Part) renew() {
	select {
	case p.Text = <-p.spare:
	default:
		p.Text = make([]byte, 0, BlockSize+BlockSize/8)
	}
}

// Concat writes n parts of any length in order, while some makers fill them side by side,
// in bounded memory. It stops at the first error, and returns when no maker runs.
func Concat(out io.Writer, n, cores int, fill func(i int, part *Part) error) error {
	ahead := 2 + partsAhead*(cores-1)
	work, stop, spare := make(chan *Part, ahead), make(chan struct{}), make(chan []byte, cores*blocksAhead)
	var makers sync.WaitGroup
	defer makers.Wait()
	defer close(work)
	defer close(stop)
	for range min(n, cores) {
		makers.Go(func() {
			for p := range work {
				p.make(fill)
			}
		})
	}
	var queue []*Part
	for i := range n {
		// The first part runs alone, since many readers want no more than its start.
		for len(queue) < min(n-i, ahead, 1+i*ahead) {
			p := &Part{number: i + len(queue), blocks: make(chan []byte, blocksAhead), spare: spare, stop: stop}
			queue = append(queue, p)
			work <- p
		}
		if err := queue[0].writeTo(out); err != nil {
			return err
		}
		queue = queue[1:]
	}
	return nil
}

func (p *Part) make(fill func(i int, part *Part) error) {
	defer close(p.blocks)
	select {
	case <-p.stop:
		return
	default:
	}
	p.renew()
	p.err = fill(p.number, p)
	if p.err == nil && len(p.Text) > 0 {
		p.err = p.flush()
	}
}

func (p *Part) writeTo(out io.Writer) error {
	for block := range p.blocks {
		if _, err := out.Write(block); err != nil {
			return err
		}
		select {
		case p.spare <- block[:0]:
		default:
		}
	}
	return p.err
}

// Copy is io.Copy that reads and writes side by side, once the stream has proved to be long.
func Copy(out io.Writer, stream io.Reader) error {
	const long = 1 << 20
	if n, err := io.Copy(out, io.LimitReader(stream, long)); err != nil || n < long {
		return err
	}
	return Concat(out, 1, 1, func(_ int, part *Part) error {
		for {
			n, err := stream.Read(part.Text[len(part.Text):cap(part.Text)])
			part.Text = part.Text[:len(part.Text)+n]
			if err == io.EOF { //nolint:errorlint // as io.Reader defines it
				return nil
			}
			if err := cmp.Or(err, part.FlushIfFull()); err != nil {
				return err
			}
		}
	})
}
