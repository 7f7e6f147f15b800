package scan

// NeedleSize is the length of each of the Needles.
const NeedleSize = 4

// Needles are two short patterns, which one pass over a text finds. Each byte of a pattern is one of a class.
//
// The tables are indexed by the halves of a byte, which is the shape that a vector shuffle can look up. Bit 4n+i
// says that byte i of needle n may have that half. So a class also holds all mixtures of its members' halves.
type Needles struct {
	low, high [16]byte
	folded    [128]byte // the bits of each byte and of its twin from 0x80 on, for a shuffle that looks up seven bits
	whole     [256]byte // the bits of each byte
}

// Set gives needle 0 or 1 its classes. An empty class holds every byte.
func (n *Needles) Set(needle int, classes [NeedleSize]string) {
	for i, class := range classes {
		bit := byte(1) << (NeedleSize*needle + i)
		for _, c := range []byte(class) {
			n.low[c&15] |= bit
			n.high[c>>4] |= bit
		}
		for half := 0; class == "" && half < 16; half++ {
			n.low[half] |= bit
			n.high[half] |= bit
		}
	}
	for c := range n.whole {
		n.whole[c] = n.low[c&15] & n.high[c>>4]
		n.folded[c%len(n.folded)] |= n.whole[c]
	}
}

// Find returns the first offset from start on at which data has a needle, or len(data).
func (n *Needles) Find(data []byte, start int) int {
	classes := func(i int) byte { return n.whole[data[i]] }
	for i := start; i+NeedleSize <= len(data); i++ {
		i += skipToNeedle(data[i:], n)
		if i+NeedleSize <= len(data) && classes(i)&(classes(i+1)>>1)&(classes(i+2)>>2)&(classes(i+3)>>3)&(1|1<<NeedleSize) != 0 {
			return i
		}
	}
	return len(data)
}

// portableSkipToNeedle keeps in the bits of one byte which starts of the needles the text so far ends in (the shift-and algorithm).
func portableSkipToNeedle(data []byte, n *Needles) int {
	const firsts = 1 | 1<<NeedleSize
	var started byte
	for i, c := range data {
		started = (started<<1 | firsts) & n.whole[c]
		if started&(firsts<<(NeedleSize-1)) != 0 {
			return i + 1 - NeedleSize
		}
	}
	return len(data)
}
