package archive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/mikelolasagasti/xz"
)

// On several threads, xz writes blocks that start with their sizes, and that can be unpacked side by side:
//
//	stream = header block* index footer padding
//
// The library reads only whole streams. So it is given each block as a stream that is cut short after that block's checksum.
const (
	xzHeaderSize, xzFooterSize = 12, 12
	// maxBlocksAhead bounds the text of the blocks that are unpacked ahead. One of xz -6 has 24 MiB.
	maxBlocksAhead = 96 << 20
)

// A blockReader unpacks one xz stream whose blocks all have their sizes.
type blockReader struct {
	packed  *bufio.Reader
	header  []byte
	records []byte // what the index should say of the blocks so far
	count   uint64

	text  io.Reader        // of the block at hand
	ahead []chan io.Reader // each gives a later block's text, once that is unpacked
}

// blockSizes returns the sizes of the block that starts some bytes into a stream, with its header and without its
// padding and checksum. They are zero if it does not tell them, is too large, or is the index.
func blockSizes(packed *bufio.Reader, offset int) (packedSize, size uint64) {
	const hasBothSizes = 0xc0
	start, _ := packed.Peek(offset + 2 + 2*binary.MaxVarintLen64) // an error comes again
	if len(start) < offset+2 || start[offset] == 0 || start[offset+1]&hasBothSizes != hasBothSizes {
		return 0, 0
	}
	packedSize, n := binary.Uvarint(start[offset+2:])
	size, _ = binary.Uvarint(start[offset+2+max(n, 0):])
	if n <= 0 || max(packedSize, size) > maxBlocksAhead {
		return 0, 0
	}
	return packedSize + 4*(uint64(start[offset])+1), size
}

func (r *blockReader) Read(p []byte) (int, error) {
	for {
		n, err := r.text.Read(p)
		if n > 0 && errors.Is(err, io.EOF) {
			return n, nil
		} else if !errors.Is(err, io.EOF) {
			return n, err
		}
		if len(r.ahead) > 0 {
			r.text, r.ahead = <-r.ahead[0], r.ahead[1:]
		} else if err := r.startBlocks(); err != nil {
			return 0, err
		}
	}
}

// startBlocks takes a block for each core. The first block runs alone, since many readers want no more than its start.
func (r *blockReader) startBlocks() (err error) {
	if _, size := blockSizes(r.packed, 0); size == 0 {
		return r.finish()
	}
	if r.text, err = r.takeBlock(); err != nil || r.count == 1 {
		return err
	}
	for room := uint64(maxBlocksAhead); len(r.ahead) < runtime.GOMAXPROCS(0)-1; {
		_, size := blockSizes(r.packed, 0)
		if size == 0 || size > room {
			break
		}
		room -= size
		block, err := r.takeBlock()
		if err != nil {
			return err
		}
		unpacked := make(chan io.Reader, 1)
		r.ahead = append(r.ahead, unpacked)
		go func() {
			text := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
			_, _ = text.ReadFrom(block) // the block gives its error again
			unpacked <- io.MultiReader(text, block)
		}()
	}
	return nil
}

func (r *blockReader) takeBlock() (io.Reader, error) {
	packedSize, size := blockSizes(r.packed, 0)
	var checkSize uint64
	if kind := r.header[7] & 0xf; kind > 0 {
		checkSize = 4 << ((kind - 1) / 3)
	}
	r.records = binary.AppendUvarint(binary.AppendUvarint(r.records, packedSize+checkSize), size)
	r.count++
	stream := append(slices.Clip(r.header), make([]byte, (packedSize+3)&^3+checkSize)...)
	if _, err := io.ReadFull(r.packed, stream[xzHeaderSize:]); err != nil {
		return nil, err
	}
	text, err := xz.NewReader(bytes.NewReader(stream), maxDictionary)
	return &block{text: text, rest: int64(size)}, err
}

// finish compares the index with the blocks that came, and moves past the stream's end.
func (r *blockReader) finish() error {
	if next, err := r.packed.Peek(1); err == nil && next[0] != 0 {
		return errors.New("one of its blocks is damaged, or is unlike the first: pipe it in with `xz -dc`")
	}
	const checksumSize = 4
	index := append(binary.AppendUvarint([]byte{0}, r.count), r.records...)
	end := make([]byte, (len(index)+3)&^3+checksumSize+xzFooterSize)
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

// A block is whole if it gives all of its text, and the library then misses only the rest of the stream.
type block struct {
	text io.Reader
	rest int64
	err  error
}

func (b *block) Read(p []byte) (n int, _ error) {
	if b.err != nil {
		return 0, b.err
	}
	n, b.err = b.text.Read(p)
	b.rest -= int64(n)
	if b.rest == 0 && errors.Is(b.err, xz.ErrBuf) {
		b.err = io.EOF
	}
	return n, b.err
}
