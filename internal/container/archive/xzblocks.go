package archive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"

	"github.com/mikelolasagasti/xz"

	"tally/internal/budget"
)

// On several threads, xz writes blocks that start with their sizes, and that can be unpacked side by side:
//
//	stream = header block* index footer padding
//
// The library reads only whole streams. So it is given each block as a stream that is cut short after that block's checksum.
const xzHeaderSize, xzFooterSize = 12, 12

// A blockReader unpacks one xz stream whose blocks all have their sizes. It keeps a block under way on each
// core, as far as there is memory. A block for which there is none is unpacked as it is read.
type blockReader struct {
	packed *bufio.Reader
	header []byte
	// index holds what the stream's index should say of the blocks so far, and count how many those are.
	index []byte
	count uint64

	current blockText
	ahead   []chan blockText // each gives a later block, once that is unpacked
	lease   *budget.Lease
	held    int // bytes, for the current block and those ahead
}

// A blockText is a block's text, and the memory that is held for it.
type blockText struct {
	io.Reader
	memory int
}

func newBlockReader(packed *bufio.Reader) (*blockReader, error) {
	r := &blockReader{packed: packed, header: make([]byte, xzHeaderSize), current: blockText{Reader: new(bytes.Buffer)}, lease: budget.Decoding.Lease()}
	runtime.AddCleanup(r, (*budget.Lease).Release, r.lease) // a reader need not read to the end
	_, err := io.ReadFull(packed, r.header)
	return r, err
}

// blockSizes are what a block's header says. Packed includes that header, and not the block's padding and checksum.
type blockSizes struct{ packed, text uint64 }

// peekSizes returns the sizes of the block that starts some bytes into a stream. It reports false if that does not tell them, or is the index.
func peekSizes(packed *bufio.Reader, offset int) (_ blockSizes, found bool) {
	const hasBothSizes, largest = 0xc0, 1 << 40
	start, _ := packed.Peek(offset + 2 + 2*binary.MaxVarintLen64) // an error comes again
	if len(start) < offset+2 || start[offset] == 0 || start[offset+1]&hasBothSizes != hasBothSizes {
		return blockSizes{}, false
	}
	headerSize := 4 * (uint64(start[offset]) + 1)
	dataSize, n := binary.Uvarint(start[offset+2:])
	if n <= 0 {
		return blockSizes{}, false
	}
	textSize, _ := binary.Uvarint(start[offset+2+n:])
	return blockSizes{headerSize + dataSize, textSize}, textSize > 0 && max(dataSize, textSize) < largest
}

// memory estimates what a block takes while it is unpacked ahead. Its dictionary is a third of its text, unless xz was told otherwise.
func (s blockSizes) memory() int { return int(s.packed + s.text + s.text/3) }

func (r *blockReader) Read(p []byte) (int, error) {
	for {
		n, err := r.current.Read(p)
		switch {
		case !errors.Is(err, io.EOF):
			return n, err
		case n > 0:
			return n, nil
		}
		if err := r.nextBlock(); err != nil {
			return 0, err
		}
	}
}

func (r *blockReader) nextBlock() (err error) {
	r.held -= r.current.memory
	r.current = blockText{Reader: new(bytes.Buffer)}
	if err := r.startAhead(); err != nil {
		return err
	}
	if len(r.ahead) > 0 {
		r.current = <-r.ahead[0]
		r.ahead = r.ahead[1:]
		return r.startAhead()
	}
	r.lease.Release()
	sizes, found := peekSizes(r.packed, 0)
	if !found {
		return r.finish()
	}
	r.current.Reader, err = r.takeBlock(sizes, false)
	return err
}

// startAhead leaves out the first block, since many readers want no more than its start.
func (r *blockReader) startAhead() error {
	for r.count > 0 && len(r.ahead) < runtime.GOMAXPROCS(0) {
		sizes, found := peekSizes(r.packed, 0)
		if !found || !r.lease.TryGrow(r.held+sizes.memory()) {
			return nil
		}
		r.held += sizes.memory()
		block, err := r.takeBlock(sizes, true)
		if err != nil {
			return err
		}
		unpacked := make(chan blockText, 1)
		r.ahead = append(r.ahead, unpacked)
		go func() {
			text := bytes.NewBuffer(make([]byte, 0, sizes.text+bytes.MinRead))
			_, _ = text.ReadFrom(block) // the block gives its error again
			unpacked <- blockText{io.MultiReader(text, block), sizes.memory()}
		}()
	}
	return nil
}

// takeBlock returns the next block's text. Unless its packed bytes are copied, it must be read before anything else of the stream.
func (r *blockReader) takeBlock(sizes blockSizes, isCopied bool) (io.Reader, error) {
	r.index = binary.AppendUvarint(r.index, sizes.packed+r.checksumSize())
	r.index = binary.AppendUvarint(r.index, sizes.text)
	r.count++
	length := padded(sizes.packed) + r.checksumSize()
	packed := &io.LimitedReader{R: r.packed, N: int64(length)}
	if isCopied {
		copied := make([]byte, length)
		if _, err := io.ReadFull(r.packed, copied); errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
		packed.R = bytes.NewReader(copied)
	}
	text, err := xz.NewReader(io.MultiReader(bytes.NewReader(r.header), packed), maxDictionary())
	return &block{text: text, packed: packed, rest: int64(sizes.text)}, err
}

// checksumSize returns that of each block, which the stream's header gives as 0 for none, 1 for CRC-32, 4 for CRC-64 or 10 for SHA-256.
func (r *blockReader) checksumSize() uint64 {
	if kind := r.header[7] & 0xf; kind > 0 {
		return 4 << ((kind - 1) / 3)
	}
	return 0
}

func padded(size uint64) uint64 { return (size + 3) &^ 3 }

// finish compares the index with the blocks that came, and moves past the stream's end.
func (r *blockReader) finish() error {
	if next, err := r.packed.Peek(1); err == nil && next[0] != 0 {
		return errors.New("one of its blocks is damaged, or is unlike the first: pipe it in with `xz -dc`")
	}
	const crcSize = 4
	index := append(binary.AppendUvarint([]byte{0}, r.count), r.index...)
	end := make([]byte, padded(uint64(len(index)))+crcSize+xzFooterSize)
	if _, err := io.ReadFull(r.packed, end); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	if !bytes.HasPrefix(end, index) || !bytes.HasSuffix(end, []byte("YZ")) {
		return xz.ErrData
	}
	return io.EOF
}

// A block is whole if the library has taken all of its bytes, has given all of its text, and misses only the rest of the stream.
type block struct {
	text   io.Reader
	packed *io.LimitedReader
	rest   int64
	err    error
}

func (b *block) Read(p []byte) (n int, _ error) {
	if b.err != nil {
		return 0, b.err
	}
	n, b.err = b.text.Read(p)
	b.rest -= int64(n)
	if b.rest == 0 && b.packed.N == 0 && errors.Is(b.err, xz.ErrBuf) {
		b.err = io.EOF
	}
	return n, b.err
}
