//go:build !amd64 || purego

package combine

import (
	"golang.org/x/sys/cpu"

	"tally/internal/format"
)

// A cell's words are also read as bytes. This does not compile for a big-endian machine, where that would garble keys.
var _ = map[bool]struct{}{true: {}, cpu.IsBigEndian: {}}

func loadShort(probes []cell, _ []uint32, data []byte, base int, keys []format.Span) int {
	return portableLoadShort(probes, data, base, keys)
}

func guess(ids []uint32, probes []cell, index []uint32, _ []cell) { portableGuess(ids, probes, index) }
