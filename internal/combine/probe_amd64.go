//go:build !purego

package combine

import (
	"golang.org/x/sys/cpu"

	"tally/internal/format"
)

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasAES

// vectorLoadShort also prefetches each key's entry of the index.
//
//go:noescape
func vectorLoadShort(probes []cell, index []uint32, data []byte, base int, keys []format.Span) int

// guess also prefetches each cell that it guesses.
//
//go:noescape
func guess(ids []uint32, probes []cell, index []uint32, cells []cell)

func loadShort(probes []cell, index []uint32, data []byte, base int, keys []format.Span) int {
	if hasVectors {
		return vectorLoadShort(probes[:len(keys)], index, data, base, keys)
	}
	return portableLoadShort(probes, data, base, keys)
}
