package measure

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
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
// axiomhq/hyperloglog, which a test checks. That library takes thirty times as long for an estimate, which a ranking needs
// for each key, and five times as long to merge a stored sketch.
type registers [registerCount / 8]uint64

// registersHeader is the library's: its version, the precision, two zeros, and the number of registers.
const registersHeader = "\x02\x10\x00\x00\x00\x01\x00\x00"

func (r *registers) add(hash uint64) {
	register := &r.ranks()[hash>>(64-precision)]
	rank := bits.LeadingZeros64(hash<<precision|1<<(precision-1)) + 1
	*register = byte(max(int(*register), rank))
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

// storedRegisters returns the registers of a stored sketch, unchecked.
func storedRegisters(stored []byte) (*[registerCount]byte, error) {
	stored, hasHeader := bytes.CutPrefix(stored, []byte(registersHeader))
	if !hasHeader || len(stored) != registerCount {
		return nil, errCorrupt
	}
	return (*[registerCount]byte)(stored), nil
}

func (r *registers) merge(stored []byte) error {
	ranks, err := storedRegisters(stored)
	if err != nil {
		return err
	}
	for i := range r {
		word := binary.LittleEndian.Uint64(ranks[8*i:])
		if (word|(word+(127-mostRank)*lowBits))&highBits != 0 { // a byte is above mostRank
			return errCorrupt
		}
		r[i] = largerBytes(r[i], word)
	}
	return nil
}

// ranks returns the registers as bytes. Only little-endian machines are supported.
func (r *registers) ranks() *[registerCount]byte { return (*[registerCount]byte)(unsafe.Pointer(r)) }

func (r *registers) appendTo(dst []byte) []byte {
	return append(append(dst, registersHeader...), r.ranks()[:]...)
}

func (r *registers) estimate() int64 {
	estimate, _ := estimateOf(r.ranks()) // they were checked as they were merged
	return estimate
}

func estimateStored(stored []byte) (int64, error) {
	ranks, err := storedRegisters(stored)
	if err != nil {
		return 0, err
	}
	return estimateOf(ranks)
}

// estimateOf is LogLog-Beta, with the library's coefficients for this precision.
func estimateOf(ranks *[registerCount]byte) (int64, error) {
	// Counting all registers of one rank is a vector operation, and about twenty ranks occur.
	var sum, zeros float64
	left := registerCount
	for rank := 0; rank <= mostRank && left > 0; rank++ {
		having := bytes.Count(ranks[:], []byte{byte(rank)})
		if rank == 0 {
			zeros = float64(having)
		}
		sum += math.Ldexp(float64(having), -rank)
		left -= having
	}
	if left > 0 {
		return 0, errCorrupt
	}
	beta := -0.37331876643753059 * zeros
	for i, coefficient := range []float64{
		-1.41704077448122989, 0.40729184796612533, 1.56152033906584164, -0.99242233534286128,
		0.26064681399483092, -0.03053811369682807, 0.00155770210179105,
	} {
		beta += coefficient * math.Pow(math.Log(zeros+1), float64(i+1))
	}
	const alpha = 0.7213 / (1 + 1.079/registerCount)
	return int64(alpha*registerCount*(registerCount-zeros)/(sum+beta) + 0.5), nil
}
