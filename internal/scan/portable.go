//go:build !amd64 || purego

package scan

import "unsafe"

func prefetch(unsafe.Pointer, uintptr, []uint32) {}

func masks(dst []uint64, data []byte, s *Set) { portableMasks(dst, data, s) }

func positions(dst []uint32, masks []uint64, base uint32) int {
	return portablePositions(dst, masks, base)
}

func equal(dst []uint64, data []byte, c byte) { portableEqual(dst, data, c) }

func skip(dst, from []uint32, b Bitmap, n int) { portableSkip(dst, from, b, n) }

func trimBlocks(data []byte, _ byte) int { return len(data) }

func canFold() bool { return false }

func fold(*[foldSize]byte, []byte, byte) int { panic("scan: nothing can fold") }

func wholes(dst []float64, data []byte, spans []span) { portableWholes(dst, data, spans) }

func skim([]byte, *Set) int { return 0 }

func skipToNeedle(data []byte, n *Needles) int { return portableSkipToNeedle(data, n) }
