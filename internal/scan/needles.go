package scan

// NeedleSize is the length of each of the Needles.
const NeedleSize = 4

// Needles are two short patterns, which one pass over a text finds. Each byte of a pattern is one of a class.
//
// The tables are indexed by the halves of a byte, which is the shape that a vector shuffle can look up. Bit 4n+i
// says that byte i of needle n may have that half. So a class also holds all mixtures of its members' halves.
type Needles struct{ low, high [16]byte }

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
}

// Find returns the first offset from start on at which data has a needle, or len(data).
func (n *Needles) Find(data []byte, start int) int {
	const firsts, lasts = 1 | 1<<NeedleSize, 1<<(NeedleSize-1) | 1<<(2*NeedleSize-1)
	start += skipToNeedle(data[start:], n)
	var matched byte // bit 4n+i: the last i+1 bytes are the start of needle n
	for i := start; i < len(data); i++ {
		matched = (matched<<1 | firsts) & n.low[data[i]&15] & n.high[data[i]>>4]
		if matched&lasts != 0 {
			return i + 1 - NeedleSize
		}
	}
	return len(data)
}
