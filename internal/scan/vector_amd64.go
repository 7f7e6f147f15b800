//go:build !purego

package scan

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

//go:noescape
func vectorMasks(dst []uint64, data []byte, s *Set)

//go:noescape
func vectorPositions(dst []uint32, masks []uint64, base uint32) int

func masks(dst []uint64, data []byte, s *Set) {
	if hasVectors {
		vectorMasks(dst, data, s)
		return
	}
	portableMasks(dst, data, s)
}

func positions(dst []uint32, masks []uint64, base uint32) int {
	if hasVectors {
		return vectorPositions(dst, masks, base)
	}
	return portablePositions(dst, masks, base)
}
