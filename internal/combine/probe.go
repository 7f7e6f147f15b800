package combine

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"tally/internal/format"
)

// The first two steps of an insertion exist in assembly too, since Go cannot
// prefetch. The twins make the same words, but hash them differently.

// seeds keep an input from being built to collide. No result depends on them.
var seeds = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64() | 1, rand.Uint64()}

// keyMasks[n] keeps the first n bytes of a cell, and then sets its length.
var keyMasks = func() (masks [inlineKey + 1]struct{ keep, set [4]uint64 }) {
	for n := range masks {
		for i := range n {
			masks[n].keep[i/8] |= 0xff << (i % 8 * 8)
		}
		masks[n].set[2] = uint64(n+1) << 56
	}
	return masks
}()

// portableLoadShort makes a cell of each key until one is long, or too near the
// end of data to be read as a whole cell. Data starts at offset base.
func portableLoadShort(probes []cell, data []byte, base int, keys []format.Span) int {
	probes = probes[:len(keys)]
	for i, key := range keys {
		start, length := int(key.Start)-base, key.End-key.Start
		if length > inlineKey || start < 0 || start > len(data)-cellSize {
			return i
		}
		raw, masks := data[start:start+cellSize], &keyMasks[length]
		a := binary.LittleEndian.Uint64(raw[0:8]) & masks.keep[0]
		b := binary.LittleEndian.Uint64(raw[8:16]) & masks.keep[1]
		c := binary.LittleEndian.Uint64(raw[16:24])&masks.keep[2] | masks.set[2]
		high, low := bits.Mul64(a^seeds[0], b^seeds[1]^c*seeds[2])
		p := &probes[i]
		p.words[0], p.words[1], p.words[2], p.hash = a, b, c, uint32((high^low)*seeds[2]>>32)
	}
	return len(keys)
}

// portableGuess takes each key's id from the first two index entries that are tried, or 0 if both are plainly other keys'.
func portableGuess(ids []uint32, probes []cell, index []uint32) {
	ids = ids[:len(probes)]
	for i := range probes {
		hash, mask := probes[i].hash, uint32(len(index)-1)
		id, second := index[hash&mask]^hash&^idMask, index[(hash+1)&mask]^hash&^idMask
		if id > idMask {
			id = second
		}
		if id > idMask {
			id = 0
		}
		ids[i] = id
	}
}
