package codec

import (
	"encoding/binary"
	"slices"
)

// Blocks is one segment.
type Blocks = [][]byte

// A Part is one partition's segments for a commit.
// It is most of the log's bytes, so it has a plain encoding that copies next to nothing.
type Part struct {
	// Sections holds the segments of each of the commit's sections, then of its imports, and then of its bundles. It may end early.
	Sections [][]Blocks
}

// Of returns the segments at an index of Sections.
func (p Part) Of(index int) []Blocks {
	if index >= len(p.Sections) {
		return nil
	}
	return p.Sections[index]
}

// Encode returns the part's encoding, in the memory of its blocks: all counts and lengths, and then all blocks.
func (p Part) Encode() Rope {
	if len(p.Sections) == 0 {
		return nil
	}
	encoded, lengths := Rope{nil}, binary.AppendUvarint(nil, uint64(len(p.Sections)))
	for _, segments := range p.Sections {
		lengths = binary.AppendUvarint(lengths, uint64(len(segments)))
		for _, blocks := range segments {
			lengths = binary.AppendUvarint(lengths, uint64(len(blocks)))
			for _, block := range blocks {
				lengths = binary.AppendUvarint(lengths, uint64(len(block)))
			}
			encoded = append(encoded, blocks...)
		}
	}
	encoded[0] = lengths
	return encoded
}

// DecodePart returns a part whose blocks share the memory of its encoding.
func DecodePart(encoded Rope) (p Part, err error) {
	left := encoded.Len()
	if left == 0 {
		return p, nil
	}
	encoded = slices.Clone(encoded)
	// Whatever is counted takes a byte or more, so all the counts together are bounded.
	count := func() int {
		n, failed := binary.ReadUvarint(&encoded)
		if failed != nil || n > uint64(left) {
			err = malformed("a part of a commit")
			return 0
		}
		left -= int(n)
		return int(n)
	}
	var lengths []int
	var total int
	p.Sections = make([][]Blocks, count())
	for i := range p.Sections {
		for range count() {
			blocks := make(Blocks, count())
			for range blocks {
				length := count()
				lengths = append(lengths, length)
				total += length
			}
			p.Sections[i] = append(p.Sections[i], blocks)
		}
	}
	if err != nil || total != encoded.Len() {
		return Part{}, malformed("a part of a commit")
	}
	for _, blocks := range slices.Concat(p.Sections...) {
		for i := range blocks {
			blocks[i] = encoded.Cut(lengths[0]).Bytes()
			lengths = lengths[1:]
		}
	}
	return p, nil
}
