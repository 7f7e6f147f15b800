package parallel

import (
	"errors"
	"io"
	"runtime"
	"sync"
)

const (
	// BlockSize is the length from which a Part's text is passed on.
	BlockSize = 128 << 10
	// blocksAhead bounds what a part holds while it waits for its turn.
	blocksAhead = 32
)

var errAbandoned = errors.New("an earlier part has failed")

// A Part is one piece of a text that Concat writes. Its maker appends to Text, and calls FlushIfFull now and then.
type Part struct {
	Text []byte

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

// Concat writes n parts of any length in order, while makers fill them on all
// cores, in bounded memory. It stops at the first error, and returns when no maker runs.
func Concat(out io.Writer, n int, fill func(i int, part *Part) error) error {
	var makers sync.WaitGroup
	stop := make(chan struct{})
	defer makers.Wait()
	defer close(stop)

	cores := runtime.GOMAXPROCS(0)
	spare := make(chan []byte, cores*blocksAhead)
	var queue []*Part
	for i := range n {
		// The first part runs alone, since many readers want no more than its start.
		for len(queue) < min(n-i, cores, i+1) {
			number := i + len(queue)
			p := &Part{blocks: make(chan []byte, blocksAhead), spare: spare, stop: stop}
			queue = append(queue, p)
			makers.Go(func() {
				defer close(p.blocks)
				p.renew()
				if p.err = fill(number, p); p.err == nil && len(p.Text) > 0 {
					p.err = p.flush()
				}
			})
		}
		for block := range queue[0].blocks {
			if _, err := out.Write(block); err != nil {
				return err
			}
			select {
			case spare <- block[:0]:
			default:
			}
		}
		if err := queue[0].err; err != nil {
			return err
		}
		queue = queue[1:]
	}
	return nil
}
