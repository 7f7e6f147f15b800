//go:build !amd64 || purego

package combine

import "tally/internal/format"

func loadShort(probes []cell, _ []uint32, data []byte, base int, keys []format.Span) int {
	return portableLoadShort(probes, data, base, keys)
}

func guess(ids []uint32, probes []cell, index []uint32, _ []cell) { portableGuess(ids, probes, index) }
