package codec

import "encoding/binary"

// A Part is one partition's keyed records for a commit: the blocks of a segment for each section.
// It is most of the log's bytes, so it has a plain encoding whose decoding copies nothing.
type Part struct{ Runs [][][]byte }

// Size returns a length that the part's encoding does not exceed.
func (p *Part) Size() (size int) {
	for _, blocks := range p.Runs {
		size += BlocksSize(blocks)
	}
	return size
}

// Append appends the part's encoding.
func (p *Part) Append(dst []byte) []byte {
	for _, blocks := range p.Runs {
		dst = AppendBlocks(dst, blocks)
	}
	return dst
}

// Decode fills the part, whose blocks then share data's memory.
func (p *Part) Decode(data []byte) error {
	for len(data) > 0 {
		blocks, rest, err := CutBlocks(data)
		if err != nil {
			return err
		}
		p.Runs = append(p.Runs, blocks)
		data = rest
	}
	return nil
}

// BlocksSize returns a length that AppendBlocks does not exceed.
func BlocksSize(blocks [][]byte) int {
	size := binary.MaxVarintLen32 * (len(blocks) + 1)
	for _, block := range blocks {
		size += len(block)
	}
	return size
}

// AppendBlocks appends the number of blocks, and then each as a frame.
func AppendBlocks(dst []byte, blocks [][]byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(blocks)))
	for _, block := range blocks {
		dst = append(binary.AppendUvarint(dst, uint64(len(block))), block...)
	}
	return dst
}

// CutBlocks returns the blocks at the start of data, in its memory, and the bytes after them.
func CutBlocks(data []byte) (blocks [][]byte, rest []byte, err error) {
	count, rest, ok := cutLength(data)
	if ok && count > 0 {
		blocks = make([][]byte, count)
	}
	for i := 0; i < count && ok; i++ {
		var length int
		length, rest, ok = cutLength(rest)
		blocks[i], rest = rest[:length:length], rest[length:]
	}
	if !ok {
		return nil, nil, malformed("a list of blocks")
	}
	return blocks, rest, nil
}

// cutLength reads a number of items, each of which takes a byte or more of what follows.
func cutLength(data []byte) (length int, rest []byte, ok bool) {
	value, n := binary.Uvarint(data)
	if n <= 0 || value > uint64(len(data)-n) {
		return 0, nil, false
	}
	return int(value), data[n:], true
}
