//go:build !purego

package bitpack

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

// The vector code works on groups of eight numbers, which take as many bytes as one takes bits.
const group = 8

// widestLane is the most bits that a lane of 32 holds wherever in a byte they start.
const widestLane = 25

// A layout moves a group from its bytes into lanes. Each half of the vector is loaded from the byte in which its first number starts.
type layout struct {
	bytes  [4 * group]byte
	shifts [group]uint32
}

func layoutOf(width int) (l layout) {
	for i := range group {
		bit := i*width - i/4*(4*width&^7)
		l.shifts[i] = uint32(bit % 8)
		for b := range 4 {
			l.bytes[4*i+b] = byte(bit/8 + b)
		}
	}
	return l
}

//go:noescape
func vectorBounds(numbers *uint32, groups int) (least, most uint32)

//go:noescape
func vectorPack(dst *byte, numbers *uint32, pairs int, base uint32, width uint)

//go:noescape
func vectorUnpack32(dst unsafe.Pointer, data *byte, groups, width int, base int64, l *layout)

//go:noescape
func vectorUnpack64(dst unsafe.Pointer, data *byte, groups, width int, base int64, l *layout)

func isNarrow[T Integer]() bool { return unsafe.Sizeof(T(0)) == 4 }

func bounds[T Integer](numbers []T) (least, most T) {
	if !hasVectors || !isNarrow[T]() || len(numbers) < group {
		return portableBounds(numbers)
	}
	low, high := vectorBounds((*uint32)(unsafe.Pointer(&numbers[0])), len(numbers)/group)
	least, most = portableBounds(numbers[len(numbers)-group:])
	return min(least, T(low)), max(most, T(high))
}

func pack[T Integer](dst []byte, numbers []T, base T, width uint) {
	if groups := len(numbers) / group; hasVectors && isNarrow[T]() && groups > 0 && width <= widestLane {
		vectorPack(&dst[0], (*uint32)(unsafe.Pointer(&numbers[0])), groups*group/2, uint32(base), width)
		dst, numbers = dst[groups*int(width):], numbers[groups*group:]
	}
	portablePack(dst, numbers, base, width)
}

// unpack fills the start of dst from the start of data, and returns how far it got.
func unpack[T Integer](dst []T, f Frame, data []byte) int {
	const reach = 32 // how far from a group's start its loads go
	if f.Width == 0 {
		data = make([]byte, reach)
	}
	width, groups := int(f.Width), len(dst)/group
	if width > 0 {
		groups = min(groups, (len(data)-reach)/width)
	}
	if !hasVectors || groups < 4 || width > widestLane {
		return 0
	}
	l := layoutOf(width)
	if isNarrow[T]() {
		vectorUnpack32(unsafe.Pointer(&dst[0]), &data[0], groups, width, f.Base, &l)
	} else {
		vectorUnpack64(unsafe.Pointer(&dst[0]), &data[0], groups, width, f.Base, &l)
	}
	return groups * group
}
