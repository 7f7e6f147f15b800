//go:build !amd64 || purego

package dict

import (
	"golang.org/x/sys/cpu"

	"tally/internal/lex"
)

// A cell's words are also read as bytes. This does not compile for a big-endian machine, where that would garble values.
var _ = map[bool]struct{}{true: {}, cpu.IsBigEndian: {}}

func loadShort(probes []probe, _ []uint32, data []byte, base int, spans []lex.Span) int {
	return portableLoadShort(probes, data, base, spans)
}

func guess(ids []uint32, probes []probe, index []uint32, _ []cell) { portableGuess(ids, probes, index) }

func hashCells(probes []probe, _ []uint32, cells []cell) { portableHashCells(probes, cells) }

// findKnown leaves all values to insert, since it would be no quicker in Go.
func findKnown(_, _ []uint32, _ []cell, _ *lex.Text, _ []lex.Span) int { return 0 }
