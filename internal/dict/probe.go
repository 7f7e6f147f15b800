package dict

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"tally/internal/lex"
)

// The first two steps of an insertion exist in assembly too, since Go cannot
// prefetch. The twins make the same words, but hash them differently.

// seeds keep an input from being built to collide. No result depends on them.
var seeds = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64() | 1, rand.Uint64()}

// valueMasks[n] keeps the first n bytes of a cell, and then sets its length.
var valueMasks = func() (masks [inlineValue + 1]struct{ keep, set [4]uint64 }) {
	for n := range masks {
		for i := range n {
			masks[n].keep[i/8] |= 0xff << (i % 8 * 8)
		}
		masks[n].set[2] = uint64(n+1) << 56
	}
	return masks
}()

// load makes a probe of each value.
func (t *Table) load(probes []probe, text *lex.Text, spans []lex.Span) {
	// Values nearly always lie all in one of the two texts.
	data, base := text.Data, 0
	if int(spans[0].End) > len(data) {
		data, base = text.Extra[:cap(text.Extra)], len(data)
	}
	for done := 0; done < len(spans); done++ {
		if spans[done].End-spans[done].Start <= inlineValue {
			done += loadShort(probes[done:], t.index, data, base, spans[done:])
			if done == len(spans) {
				return
			}
		}
		if value := text.Bytes(spans[done]); len(value) > inlineValue {
			probes[done].setLong(xxh3.HashSeed(value, seeds[0]))
		} else {
			var padded [cellSize]byte
			loadShort(probes[done:], t.index, padded[:], 0, []lex.Span{{End: uint32(copy(padded[:], value))}})
		}
	}
}

// loadCells makes a probe of each of a group of cells.
func (t *Table) loadCells(cells []cell) []probe {
	probes := t.probes[:len(cells)]
	hashCells(probes, t.index, cells)
	for i := range cells {
		if c := &cells[i]; c.words[2] >= longValue {
			probes[i].setLong(c.words[0])
		}
	}
	return probes
}

func (p *probe) setLong(hash uint64) {
	p.words[0], p.words[1], p.words[2] = hash, 0, longValue
	p.hash = uint32(hash)
}

// portableLoadShort makes a probe of each value until one is long, or too near the
// end of data to be read as a whole cell. Data starts at offset base.
func portableLoadShort(probes []probe, data []byte, base int, spans []lex.Span) int {
	probes = probes[:len(spans)]
	for i, span := range spans {
		start, length := int(span.Start)-base, span.End-span.Start
		if length > inlineValue || start < 0 || start > len(data)-cellSize {
			return i
		}
		raw, masks := data[start:start+cellSize], &valueMasks[length]
		a := binary.LittleEndian.Uint64(raw[0:8]) & masks.keep[0]
		b := binary.LittleEndian.Uint64(raw[8:16]) & masks.keep[1]
		c := binary.LittleEndian.Uint64(raw[16:24])&masks.keep[2] | masks.set[2]
		probes[i].setShort(a, b, c)
	}
	return len(spans)
}

func (p *probe) setShort(a, b, c uint64) {
	high, low := bits.Mul64(a^seeds[0], b^seeds[1]^c*seeds[2])
	p.words[0], p.words[1], p.words[2] = a, b, c
	p.hash = uint32((high ^ low) * seeds[2] >> 32)
}

// portableHashCells makes a probe of each cell, as if its value were short.
func portableHashCells(probes []probe, cells []cell) {
	for i := range cells {
		probes[i].setShort(cells[i].words[0], cells[i].words[1], cells[i].words[2])
	}
}

// guessed is how many entries of the index a guess looks at. It does not wrap around, so that many zeros follow the index.
const guessed = 8

// portableGuess takes each value's id from the first entry that has its bits of hash, or is 0 if none has.
func portableGuess(ids []uint32, probes []probe, index []uint32) {
	ids = ids[:len(probes)]
	for i := range probes {
		hash := probes[i].hash
		first := hash & uint32(len(index)-1)
		ids[i] = 0
		for _, entry := range index[first : first+guessed] {
			if entry^hash <= idMask {
				ids[i] = entry & idMask
				break
			}
		}
	}
}
