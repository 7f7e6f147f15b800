package measure

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	// precision gives a standard error of 0.4%, so 2% is five of them.
	precision     = 16
	registerCount = 1 << precision
	// mostRank is the largest value of a register.
	mostRank = 64 - precision + 1

	lowBits, highBits = 0x0101010101010101, 0x8080808080808080
)

// registers is a HyperLogLog sketch, with a byte for each register. It has the bytes and the estimates of
// axiomhq/hyperloglog, which a test checks. That library takes a millisecond for an estimate, and a ranking needs one for each key.
type registers [registerCount / 8]uint64

// registersHeader is the library's: its version, the precision, two zeros, and the number of registers.
const registersHeader = "\x02\x10\x00\x00\x00\x01\x00\x00"

func (r *registers) add(hash uint64) {
	index := hash >> (64 - precision)
	rank := uint64(bits.LeadingZeros64(hash<<precision|1<<(precision-1)) + 1)
	word, shift := &r[index/8], index%8*8
	old := *word >> shift & 0xff
	*word += (max(old, rank) - old) << shift
}

// largerBytes returns the larger of each pair of bytes, which are below 128.
func largerBytes(a, b uint64) uint64 {
	takesA := ((a | highBits) - b) & highBits >> 7 * 0xff
	return a&takesA | b&^takesA
}

func (r *registers) fold(other *registers) {
	for i, word := range other {
		r[i] = largerBytes(r[i], word)
	}
}

func (r *registers) merge(stored []byte) error {
	stored, hasHeader := bytes.CutPrefix(stored, []byte(registersHeader))
	if !hasHeader || len(stored) != registerCount {
		return errCorrupt
	}
	for i := range r {
		word := binary.LittleEndian.Uint64(stored[8*i:])
		if (word|(word+(127-mostRank)*lowBits))&highBits != 0 { // a byte is above mostRank
			return errCorrupt
		}
		r[i] = largerBytes(r[i], word)
	}
	return nil
}

func (r *registers) appendTo(dst []byte) []byte {
	dst, _ = binary.Append(append(dst, registersHeader...), binary.LittleEndian, r[:]) // it takes any slice of integers
	return dst
}

// estimate is LogLog-Beta, with the library's coefficients for this precision.
func (r *registers) estimate() int64 {
	var counts [4][256]int32 // several, so that equal neighbours do not wait for each other
	for _, word := range r {
		for range 2 {
			counts[0][byte(word)]++
			counts[1][byte(word>>8)]++
			counts[2][byte(word>>16)]++
			counts[3][byte(word>>24)]++
			word >>= 32
		}
	}
	having := func(rank int) float64 {
		return float64(counts[0][rank] + counts[1][rank] + counts[2][rank] + counts[3][rank])
	}
	var sum float64
	for rank := range mostRank + 1 {
		sum += math.Ldexp(having(rank), -rank)
	}
	zeros := having(0)
	beta := -0.37331876643753059 * zeros
	for i, coefficient := range []float64{
		-1.41704077448122989, 0.40729184796612533, 1.56152033906584164, -0.99242233534286128,
		0.26064681399483092, -0.03053811369682807, 0.00155770210179105,
	} {
		beta += coefficient * math.Pow(math.Log(zeros+1), float64(i+1))
	}
	const alpha = 0.7213 / (1 + 1.079/registerCount)
	return int64(alpha*registerCount*(registerCount-zeros)/(sum+beta) + 0.5)
}
