//go:build !purego

package scan

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// hasCompress is AVX-512 with its instruction that packs the bytes which a mask picks.
var hasCompress = hasVectors && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI2

//go:noescape
func compressPositions(dst []uint32, masks []uint64, base uint32) int

//go:noescape
func prefetch(items unsafe.Pointer, size uintptr, positions []uint32)

//go:noescape
func vectorMasks(dst []uint64, data []byte, s *Set)

//go:noescape
func vectorPositions(dst []uint32, masks []uint64, base uint32) int

//go:noescape
func vectorEqual(dst []uint64, data []byte, c byte)

//go:noescape
func vectorSkip(dst, from []uint32, b Bitmap, n int)

func masks(dst []uint64, data []byte, s *Set) {
	if hasVectors {
		vectorMasks(dst, data, s)
		return
	}
	portableMasks(dst, data, s)
}

func positions(dst []uint32, masks []uint64, base uint32) int {
	if hasCompress {
		return compressPositions(dst, masks, base)
	}
	if hasVectors {
		return vectorPositions(dst, masks, base)
	}
	return portablePositions(dst, masks, base)
}

func equal(dst []uint64, data []byte, c byte) {
	if hasVectors {
		vectorEqual(dst, data, c)
		return
	}
	portableEqual(dst, data, c)
}

func skip(dst, from []uint32, b Bitmap, n int) {
	if hasVectors {
		vectorSkip(dst, from, b, n)
		return
	}
	portableSkip(dst, from, b, n)
}
