//go:build !purego

package scan

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Kernels named vector need AVX2, and those named wide need AVX-512 as it has been since Ice Lake and Zen 4.
var (
	hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT
	hasWide    = hasVectors && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VBMI2 && cpu.X86.HasAVX512VPCLMULQDQ
)

//go:noescape
func prefetch(items unsafe.Pointer, size uintptr, positions []uint32)

//go:noescape
func vectorMasks(dst []uint64, data []byte, s *Set)

//go:noescape
func wideMasks(dst []uint64, data []byte, s *Set)

func masks(dst []uint64, data []byte, s *Set) {
	switch {
	case hasWide:
		wideMasks(dst, data, s)
	case hasVectors:
		vectorMasks(dst, data, s)
	default:
		portableMasks(dst, data, s)
	}
}

//go:noescape
func vectorPositions(dst []uint32, masks []uint64, base uint32) int

//go:noescape
func widePositions(dst []uint32, masks []uint64, base uint32) int

func positions(dst []uint32, masks []uint64, base uint32) int {
	switch {
	case hasWide:
		return widePositions(dst, masks, base)
	case hasVectors:
		return vectorPositions(dst, masks, base)
	}
	return portablePositions(dst, masks, base)
}

//go:noescape
func vectorEqual(dst []uint64, data []byte, c byte)

//go:noescape
func wideEqual(dst []uint64, data []byte, c byte)

func equal(dst []uint64, data []byte, c byte) {
	switch {
	case hasWide:
		wideEqual(dst, data, c)
	case hasVectors:
		vectorEqual(dst, data, c)
	default:
		portableEqual(dst, data, c)
	}
}

//go:noescape
func vectorSkip(dst, from []uint32, b Bitmap, n int)

func skip(dst, from []uint32, b Bitmap, n int) {
	if hasVectors {
		vectorSkip(dst, from, b, n)
		return
	}
	portableSkip(dst, from, b, n)
}

//go:noescape
func vectorTrimBlocks(data []byte, c byte) int

func trimBlocks(data []byte, c byte) int {
	if hasVectors {
		return vectorTrimBlocks(data, c)
	}
	return len(data)
}

func canFold() bool { return hasWide }

// fold folds data, which is one or more whole steps, into some bytes that came before it. It returns how many of data's bytes are c.
//
//go:noescape
func fold(folded *[foldSize]byte, data []byte, c byte) int

// wideWholes takes a multiple of eight spans.
//
//go:noescape
func wideWholes(dst []float64, data []byte, spans []span)

func wholes(dst []float64, data []byte, spans []span) {
	done := 0
	if hasWide && len(spans) >= 8 {
		done = len(spans) &^ 7
		wideWholes(dst, data, spans[:done])
	}
	portableWholes(dst[done:], data, spans[done:])
}

// skim looks at hasVectors itself, so that a call of it can be inlined.
//
//go:noescape
func skim(data []byte, s *Set) int
